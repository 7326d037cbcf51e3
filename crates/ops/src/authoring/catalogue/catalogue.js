/* global document */
"use strict";

const filters = /** @type {HTMLElement} */ (document.querySelector("#filters"));
const search = /** @type {HTMLInputElement} */ (filters.querySelector("input"));
const category = /** @type {HTMLSelectElement} */ (filters.querySelector("select"));
const count = /** @type {HTMLOutputElement} */ (filters.querySelector("output"));
const cards = Array.from(document.querySelectorAll("article"));

/**
 * @param {HTMLElement} card
 * @returns {boolean}
 */
function matches(card) {
  const { text = "", categories = "" } = card.dataset;
  const inCategory = category.value === "" || categories.split("\t").includes(category.value);
  return inCategory && search.value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

/** @returns {void} */
function show() {
  for (const card of cards) {
    card.hidden = !matches(card);
  }
  count.value = `${cards.filter((card) => !card.hidden).length} of ${cards.length}`;
}

filters.addEventListener("input", show);
filters.hidden = false;
show();
