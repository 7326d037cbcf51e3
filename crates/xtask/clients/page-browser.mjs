// Opens the page of `stockade ui` in Chromium, and notes all that it must never do.

/* global document, URL */

import assert from "node:assert/strict";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const VIEWS = ["overview", "timeline", "addons", "denials", "flows", "waiting"];

/** Runs `work` with a page that has been sent to `url`, and fails on an error, a dialog or a foreign request. */
export async function withPage(url, options, work) {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args: ["--font-render-hinting=none"] });
  try {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, reducedMotion: "reduce", ...options });
    const page = await context.newPage();
    page.setDefaultTimeout(60_000);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
    // A breach of the content policy is reported here too.
    page.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()));
    page.on("request", (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()));
    try {
      await page.goto(url);
      await work(page, faults);
    } catch (error) {
      error.message += `\n${faults.join("\n")}\n${(await page.locator("body").innerText()).slice(0, 3000)}`;
      throw error;
    }
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

/** Waits until the view has all its data. */
export async function settled(page) {
  await page.locator("main .heading").waitFor();
  await page.locator(".placeholder").first().waitFor({ state: "detached" });
  await page.getByText(/^(Not known yet|…)$/).first().waitFor({ state: "detached" });
}

export async function show(page, view) {
  await page.locator(`nav a[href^="/${view}"]`).click();
  await settled(page);
}

export const sees = (page, text) => page.locator("main").getByText(text).first().waitFor();

/** Fails if axe-core finds a fault, contrast included. */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  // It would fetch the styles and the page's policy would refuse that.
  const { violations } = await page.evaluate("axe.run({ preload: false })");
  const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)} ${nodes[0].failureSummary}`);
  assert.deepEqual(found, [], page.url());
}

/** Fails if anything is wider than the window, or sticks out of its card. */
export async function assertFits(page) {
  const tooWide = await page.evaluate(() => [document.documentElement, ...document.querySelectorAll(".card")]
    .filter((element) => element.scrollWidth > element.clientWidth + 1)
    .map((element) => element.textContent.slice(0, 60)));
  assert.deepEqual(tooWide, [], page.url());
}
