// Takes the token out of the address, and keeps it for this tab.
//
// The tab's storage survives a reload and belongs to this port alone. A cookie would be sent to
// every other server on localhost.

/* global fetch, history, location, sessionStorage, URL */

const KEY = "token";

let token = "";

/** @returns {string} Empty if there is none. */
export function currentToken() {
  return token;
}

/**
 * Finds the token in the address, gets it for the ticket in the address, or recalls it.
 * @returns {Promise<void>}
 */
export async function findToken() {
  const address = new URL(location.href);
  const given = address.searchParams.get("token");
  const ticket = address.hash.slice(1);
  address.searchParams.delete("token");
  const path = address.pathname === "/" ? "/overview" : address.pathname;
  history.replaceState(null, "", path + address.search);

  const found = given ?? (ticket === "" ? null : await exchange(ticket));
  if (found !== null) {
    keep(found);
    return;
  }
  try {
    token = sessionStorage.getItem(KEY) ?? "";
  } catch {
    // The browser allows no storage.
  }
}

/**
 * @param {string} pasted The printed address, or its token alone.
 * @returns {void}
 */
export function usePasted(pasted) {
  keep(pasted.trim().replace(/^.*token=/, ""));
}

/**
 * @param {string} found
 * @returns {void}
 */
function keep(found) {
  // Other characters cannot be sent in a header, and no token has them.
  token = found.replace(/\W/g, "_");
  try {
    sessionStorage.setItem(KEY, token);
  } catch {
    // Without storage, the token lasts until a reload.
  }
}

/**
 * @param {string} ticket
 * @returns {Promise<string | null>}
 */
async function exchange(ticket) {
  try {
    const response = await fetch("/api/token", { headers: { authorization: `Bearer ${ticket}` } });
    return response.ok ? (await response.json()).token : null;
  } catch {
    return null;
  }
}
