//! What a call asked for, kept until its end in case a failure has to be explained.

use stockade_json::all_strings;
use stockade_launch::Argument;
use stockade_mcp::message::Request;

/// Every call pays for this copy, so only this much of each end of long arguments is kept. A path
/// comes before or after a file's content, and so is at one of the ends.
const KEPT_BYTES: usize = 2048;
const MAX_STRINGS: usize = 256;
const MAX_KEY_CHARS: usize = 64;

#[derive(Default)]
pub(crate) struct Asked {
    /// Raw JSON: the tool's name, a resource's address, and the start of the arguments.
    head: String,
    /// The end of the arguments, if they are long. It may start anywhere in the JSON.
    tail: String,
}

impl Asked {
    /// `own_name` is the addon's own name for the tool, as raw JSON.
    pub(crate) fn of(request: &Request<'_>, own_name: Option<&str>) -> Self {
        let name = own_name.or(request.params.name).filter(|name| is_short_string(name));
        let uri = request.params.uri.filter(|uri| is_short_string(uri));
        let arguments = request.arguments();
        let (head, tail) = if arguments.len() <= 2 * KEPT_BYTES {
            (arguments, "")
        } else {
            let tail_start = arguments.ceil_char_boundary(arguments.len() - KEPT_BYTES);
            (&arguments[..arguments.floor_char_boundary(KEPT_BYTES)], &arguments[tail_start..])
        };
        let head = [name.unwrap_or("\"\""), uri.unwrap_or_default(), head].concat();
        Self { head, tail: tail.to_owned() }
    }

    pub(super) fn tool(&self) -> String {
        all_strings(&self.head).next().map(|(_, name)| name.into_owned()).unwrap_or_default()
    }

    pub(super) fn arguments(&self) -> Vec<Argument> {
        let mut arguments = strings_with_keys(&self.head);
        if !arguments.is_empty() {
            // The first is the tool's name.
            arguments.remove(0);
        }
        arguments.extend(strings_with_keys(outside_any_string(&self.tail)));
        arguments
    }
}

fn is_short_string(raw: &str) -> bool {
    raw.starts_with('"') && raw.len() <= KEPT_BYTES
}

/// The strings of JSON that may be cut short, each with the last key before it.
pub(super) fn strings_with_keys(json: &str) -> Vec<Argument> {
    let mut key = String::new();
    let mut arguments = Vec::new();
    for (range, text) in all_strings(json).take(MAX_STRINGS) {
        let after = json.get(range.end + 1..).unwrap_or_default();
        if after.trim_start().starts_with(':') {
            key = text.chars().take(MAX_KEY_CHARS).collect();
        } else {
            arguments.push(Argument { key: key.clone(), value: text.into_owned() });
        }
    }
    arguments
}

/// Skips the rest of the string that the end of some JSON starts in, if it starts in one. JSON ends
/// outside any string, so that is so if the number of quotes is odd.
pub(crate) fn outside_any_string(tail: &str) -> &str {
    // Whether a quote at the very start is escaped cannot be told.
    let tail = tail.trim_start_matches(['\\', '"']);
    let is_escaped = |at: usize| (at - tail[..at].trim_end_matches('\\').len()) % 2 == 1;
    let quotes: Vec<_> =
        tail.match_indices('"').map(|(at, _)| at).filter(|at| !is_escaped(*at)).collect();
    match quotes.first() {
        Some(first) if quotes.len() % 2 == 1 => &tail[first + 1..],
        _ => tail,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use stockade_mcp::write;

    use super::*;

    #[test]
    fn the_paths_at_both_ends_of_long_arguments_are_kept_wherever_the_cut_falls() {
        for padding in 0..8 {
            let content = "\"é\\".repeat(5000) + &"x".repeat(padding);
            let arguments = json!({ "a": "/first", "content": content, "z": ["/la\"st"] });
            let params = json!({ "name": "m__write", "arguments": arguments });
            let text = write::request_text(1, "tools/call", params);
            let asked = Asked::of(&Request::parse(&text).unwrap(), Some("\"write\""));
            assert!(asked.head.len() + asked.tail.len() < 3 * KEPT_BYTES);
            assert_eq!(asked.tool(), "write");
            let kept = Vec::from_iter(asked.arguments().into_iter().map(|it| it.key + &it.value));
            assert_eq!(kept, ["a/first", "z/la\"st"]);
        }
    }
}
