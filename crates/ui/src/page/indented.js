// Lays JSON out in lines without parsing it, since a parser would round a long number and drop a
// repeated key, and so show something other than what will be sent.

/** How a gateway marks what it has cut from a long string, or from the end. */
export const CUT_MARK = / \[\d+ characters cut\] | \[…\]$/;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+|"/;
const TOKENS = new RegExp(`${CUT_MARK.source}|${JSON_TOKEN.source}`, "g");
const MAX_LINES = 500;
const MAX_DEPTH = 20;

/**
 * @param {string} json
 * @returns {string[]} Past a limit, the last line holds all the rest.
 */
export function indented(json) {
  /** @type {string[]} */
  const lines = [];
  let line = "";
  let depth = 0;
  const endLine = () => {
    lines.push(line);
    line = "  ".repeat(Math.min(Math.max(depth, 0), MAX_DEPTH));
  };
  for (const { 0: token, index } of json.matchAll(TOKENS)) {
    if (lines.length >= MAX_LINES) {
      line += json.slice(index);
      break;
    }
    if (token === "}" || token === "]") {
      depth -= 1;
      endLine();
    }
    line += token === ":" ? ": " : token;
    if (token === "{" || token === "[") {
      depth += 1;
      endLine();
    } else if (token === ",") {
      endLine();
    }
  }
  lines.push(line);
  return lines;
}
