// The server's data, asked for again every few seconds.

/* global AbortController, clearTimeout, document, fetch, setTimeout */

import { redraw } from "./state.js";
import { currentToken } from "./token.js";

const PAUSE_MS = 1500;
const PAUSE_WHEN_HIDDEN_MS = 30_000;

/** `refused` means that the token is wrong or missing, and `lost` that the server does not answer. */
export const connection = { state: /** @type {"live" | "refused" | "lost"} */ ("live") };

/** @template Data */
class Feed {
  /** `null` until the first answer, and while the query fails. @type {Data | null} */
  data = null;
  /** @type {{ error: string, hint?: string | null } | null} */
  failure = null;

  /** @type {string | null} */
  #address = null;
  #subject = "";
  #tag = "";
  #timer = 0;
  #request = new AbortController();

  /**
   * @param {string | null} address `null` stops the feed.
   * @param {string} subject The data that is here stays on show until the answer, if this is the same.
   * @returns {void}
   */
  follow(address, subject = address ?? "") {
    if (address === this.#address) {
      return;
    }
    if (subject !== this.#subject) {
      this.data = null;
      this.failure = null;
    }
    this.#address = address;
    this.#subject = subject;
    this.#tag = "";
    this.refresh();
  }

  /** @returns {Promise<void>} */
  async refresh() {
    clearTimeout(this.#timer);
    this.#request.abort();
    if (this.#address === null) {
      return;
    }
    const request = new AbortController();
    this.#request = request;
    try {
      await this.#ask(this.#address, request);
    } catch {
      if (request.signal.aborted) {
        return;
      }
      connection.state = "lost";
    }
    redraw();
    if (connection.state !== "refused") {
      this.#timer = setTimeout(() => this.refresh(), document.hidden ? PAUSE_WHEN_HIDDEN_MS : PAUSE_MS);
    }
  }

  /**
   * @param {string} address
   * @param {AbortController} request
   * @returns {Promise<void>}
   */
  async #ask(address, { signal }) {
    const headers = { authorization: `Bearer ${currentToken()}`, "if-none-match": this.#tag };
    const response = await fetch(address, { headers, signal });
    connection.state = response.status === 401 ? "refused" : "live";
    if (response.status === 304 || response.status === 401) {
      return;
    }
    const body = await response.json();
    this.data = response.ok ? body : null;
    this.failure = response.ok ? null : body;
    this.#tag = response.headers.get("etag") ?? "";
  }
}

export const feeds = {
  status: /** @type {Feed<import("./types.js").Status>} */ (new Feed()),
  inventory: /** @type {Feed<import("./types.js").Inventory>} */ (new Feed()),
  particulars: /** @type {Feed<import("./types.js").Particulars>} */ (new Feed()),
  activity: /** @type {Feed<import("./types.js").Activity>} */ (new Feed()),
};

/** @returns {void} */
export function refreshAll() {
  for (const feed of Object.values(feeds)) {
    feed.refresh();
  }
}
