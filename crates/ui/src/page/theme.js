// Light or dark. The page follows the system until the user chooses.

/* global document, localStorage */

const KEY = "theme";

/** @returns {string} `system`, `light` or `dark`. */
export function currentTheme() {
  return document.documentElement.dataset.theme ?? "system";
}

/** @returns {void} */
export function recallTheme() {
  try {
    document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "system";
  } catch {
    // The browser allows no storage.
  }
}

/**
 * @param {string} theme
 * @returns {void}
 */
export function chooseTheme(theme) {
  document.documentElement.dataset.theme = theme;
  try {
    localStorage.setItem(KEY, theme);
  } catch {
    // Without storage, the choice lasts until a reload.
  }
}
