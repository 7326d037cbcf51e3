// What is shown in place of the page while the token is missing or wrong.

/* global FormData, HTMLFormElement */

import { h } from "../dom.js";
import { connection, refreshAll } from "../feeds.js";
import { icon } from "../icons.js";
import { command } from "../parts.js";
import { change } from "../state.js";
import { currentToken, usePasted } from "../token.js";
import { brand } from "./frame.js";

/** @returns {import("../dom.js").View} */
export function door() {
  const isMissing = currentToken() === "";
  const label = "Paste the printed address";
  return h("main.door", {},
    h("div.card", {},
      brand(),
      h("h1", { tabindex: -1 }, isMissing ? "This page needs its token" : "That token is not this server's"),
      h("p.quiet", {}, isMissing
        ? "The page shows what your agents did, so it opens only with the address that this command prints."
        : "Each run of this command makes a new token. Use the address that it printed last."),
      command("stockade ui"),
      h("form", { onsubmit },
        h("label.field", {}, icon("key"),
          h("input", { name: "address", placeholder: label, "aria-label": label, autocomplete: "off", required: "" })),
        h("button.button", { type: "submit" }, "Open"))));
}

/**
 * @param {SubmitEvent} event
 * @returns {void}
 */
function onsubmit(event) {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) {
    usePasted(String(new FormData(event.target).get("address")));
    connection.state = "live";
    refreshAll();
    change({});
  }
}
