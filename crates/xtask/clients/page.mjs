// Checks the page of `stockade ui`. The arguments are a check's name, the page's address, the
// binary, and the hostile text.

/* global console, document, getComputedStyle, getSelection, navigator, performance, process, scrollTo, URL, window */

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { assertAccessible, assertFits, sees, settled, show, VIEWS, withPage } from "./page-browser.mjs";

const [check, url, binary, hostile] = process.argv.slice(2);

function stockade(...words) {
  const { status, stderr } = spawnSync(binary, words, { encoding: "utf8" });
  assert.equal(status, 0, stderr);
}

const focused = (page) => page.evaluate(() => document.activeElement.getAttribute("aria-label") ?? document.activeElement.textContent);

/** Presses Tab until the element with this name has the focus, which must be visible on it. */
async function tabTo(page, name, key = "Tab") {
  for (let presses = 0; presses < 60; presses += 1) {
    await page.keyboard.press(key);
    if ((await focused(page)).startsWith(name)) {
      assert.notEqual(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), "none");
      return;
    }
  }
  assert.fail(`Tab does not reach ${name}`);
}

async function emptyStates(page, faults) {
  const nextSteps = {
    overview: "stockade import", timeline: "stockade tools", addons: "stockade addon search",
    denials: "stockade try", flows: "flow.mode ask", waiting: "tools.ask",
  };
  for (const view of VIEWS) {
    await show(page, view);
    await sees(page, nextSteps[view]);
  }
  await assertAccessible(page);

  assert(!page.url().includes("token"));
  assert.deepEqual(await page.context().cookies(), []);
  await page.reload();
  await sees(page, "No call is waiting");
  assert.deepEqual(faults, []);

  const config = `${process.env.HOME}/.config/stockade/config.toml`;
  const working = readFileSync(config);
  writeFileSync(config, "[gateway");
  await sees(page, "config.toml:1");
  writeFileSync(config, working);
  await page.locator(".notice").waitFor({ state: "detached" });

  const tab = await page.context().newPage();
  await tab.goto(new URL("/", url).href);
  await sees(tab, "This page needs its token");
  await assertAccessible(tab);
  await tab.goto(new URL("/?token=wrong", url).href);
  await sees(tab, "That token is not this server's");
  await tab.getByRole("textbox").fill(url);
  await tab.keyboard.press("Enter");
  await sees(tab, "Get started");

  await page.context().setOffline(true);
  await sees(page, "The server does not answer");
  await page.context().setOffline(false);
  await page.locator(".notice").waitFor({ state: "detached" });
  faults.splice(0, Infinity, ...faults.filter((fault) => !fault.startsWith("Failed to load resource")));
}

/** The address is the one that the browser was started with, which has a ticket and no token. */
async function ticket(page) {
  await sees(page, "Get started");
  assert.equal(new URL(page.url()).hash, "");
  await page.reload();
  await sees(page, "Get started");
  const tab = await page.context().newPage();
  await tab.goto(url);
  await sees(tab, "This page needs its token");
}

async function hostileText(page) {
  const shown = hostile.slice(0, hostile.indexOf("\u202e") + 1).replace("\u202e", "\\u{202e}");
  for (const view of [...VIEWS, "addon"]) {
    if (view === "addon") {
      await show(page, "addons");
      await page.getByRole("link", { name: /^w+$/ }).click();
      await settled(page);
      await page.locator("tr", { hasText: shown }).getByRole("cell", { name: "1", exact: true }).waitFor();
    } else {
      await show(page, view);
    }
    const text = await page.locator("main").textContent();
    assert(text.includes(shown), `${view} does not show the text: ${text}`);
    assert.doesNotMatch(await page.content(), /\p{Cf}/u);
    assert.equal(await page.locator("main img, main script, main b, [onerror]").count(), 0);
    for (const width of [360, 900, 1440]) {
      await page.setViewportSize({ width, height: 900 });
      await assertFits(page);
    }
  }
}

async function keyboard(page) {
  await settled(page);
  await tabTo(page, "Skip to the content");
  await page.keyboard.press("Enter");
  assert.equal(await focused(page), "Overview");

  await tabTo(page, "24 hours");
  await page.keyboard.press("Space");
  await settled(page);
  await tabTo(page, "Calls over time");
  await page.keyboard.press("Home");
  const first = await page.getByRole("slider").getAttribute("aria-valuetext");
  assert.match(first, /No error 0, Errors 0/);
  await page.keyboard.press("ArrowRight");
  assert.notEqual(await page.getByRole("slider").getAttribute("aria-valuetext"), first);
  await page.locator(".read-out").waitFor();
  await tabTo(page, "Show as a table");
  await page.keyboard.press("Enter");
  await page.locator(".chart-table tbody tr").first().waitFor();

  await tabTo(page, "Denials", "Shift+Tab");
  await page.keyboard.press("Enter");
  await tabTo(page, "Copy stockade addon allow plain");
  await page.keyboard.press("Enter");
  await sees(page, "Copied");
  const line = await page.evaluate(() => navigator.clipboard.readText());
  stockade(...line.split(" ").slice(1), "-y");
  await sees(page, "Granted since");

  await tabTo(page, "Dark", "Shift+Tab");
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  const light = await background();
  await page.keyboard.press("Enter");
  const dark = await background();
  assert.notEqual(dark, light);
  await page.reload();
  await settled(page);
  assert.equal(await background(), dark);
  await page.getByRole("button", { name: "As the system" }).press("Enter");
  assert.equal(await background(), light);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.equal(await background(), dark);
}

async function liveUpdates(page) {
  await page.setViewportSize({ width: 1000, height: 200 });
  await show(page, "addons");
  await page.keyboard.press("/");
  await page.keyboard.type("pain");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.type("l");
  const calls = page.locator("tbody .amount");
  const before = Number(await calls.textContent());
  const after = async (more) => {
    stockade("call", "plain__pid");
    await calls.getByText(String(before + more), { exact: true }).waitFor();
  };
  await page.evaluate(() => scrollTo(0, 60));
  await after(1);
  const field = () => [document.activeElement.value, document.activeElement.selectionStart, window.scrollY];
  assert.deepEqual(await page.evaluate(field), ["plain", 2, 60]);

  await page.evaluate(() => getSelection().selectAllChildren(document.querySelector("tbody a")));
  await after(2);
  assert.equal(await page.evaluate(() => getSelection().toString()), "plain");

  await show(page, "waiting");
  await page.locator("pre div", { hasText: /" \[\d+ characters cut\] "/ }).waitFor();
  await sees(page, "A part is left out");
  const deny = await page.locator("code", { hasText: "requests deny" }).textContent();
  stockade(...deny.split(" ").slice(1));
  await sees(page, "No call is waiting");
}

async function accessibility(page) {
  for (const view of [...VIEWS, "addon"]) {
    await show(page, view === "addon" ? "addons" : view);
    if (view === "addon") {
      await page.locator("tbody a").last().click();
      await settled(page);
    }
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await assertAccessible(page);
    }
  }
}

/** Prints what it measures, in milliseconds. */
async function manyRecords(page) {
  const sinceOpening = () => page.evaluate(() => Math.round(performance.now()));
  await page.locator("main .heading").waitFor();
  const frame = await sinceOpening();
  await sees(page, "600,000");
  const summary = await sinceOpening();

  await show(page, "addons");
  assert.equal(await page.locator("tbody tr").count(), 200);
  const redraw = await page.evaluate(() => {
    const start = performance.now();
    document.querySelector("input").dispatchEvent(new window.Event("input"));
    document.body.getBoundingClientRect();
    return Math.round(performance.now() - start);
  });
  await page.getByRole("searchbox").fill("host-117.");
  assert.equal(await page.locator("tbody tr").count(), 1);
  for (const view of [...VIEWS, "overview"]) {
    await show(page, view);
    await assertFits(page);
  }

  stockade("call", "--only", "addon-0", "pid");
  const called = await sinceOpening();
  await sees(page, "600,001");
  console.log(JSON.stringify({ frame, summary, redraw, update: (await sinceOpening()) - called }));
}

const CHECKS = {
  empty: [emptyStates],
  ticket: [ticket],
  use: [hostileText, keyboard, liveUpdates],
  accessibility: [accessibility],
  many: [manyRecords],
};
for (const work of CHECKS[check]) {
  await withPage(url, { permissions: ["clipboard-read", "clipboard-write"] }, work);
}
