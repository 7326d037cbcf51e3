// Saves a picture of each view of `stockade ui`: light, dark and narrow. The arguments are the
// page's address, the folder, the start of each file's name and the time zone.

/* global process */

import assert from "node:assert/strict";
import { assertFits, settled, show, VIEWS, withPage } from "./page-browser.mjs";

const [url, folder, prefix, timezoneId] = process.argv.slice(2);
const LOOKS = [["light", "light", 1440], ["dark", "dark", 1440], ["narrow", "light", 400]];

await withPage(url, { timezoneId }, async (page) => {
  async function save(name) {
    await page.mouse.move(0, 0);
    for (const [look, colorScheme, width] of LOOKS) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 900 });
      await page.screenshot({ path: `${folder}/${prefix}${name}-${look}.png`, fullPage: true });
      await assertFits(page);
    }
    await page.setViewportSize({ width: 1440, height: 900 });
  }

  for (const view of VIEWS) {
    await show(page, view);
    if (view === "timeline" && prefix === "") {
      await page.getByRole("button", { name: "By addon" }).click();
      await page.locator(".opener").nth(3).click();
      await page.getByRole("slider").press("PageDown");
    }
    await save(view);
  }
  if (prefix === "") {
    await show(page, "addons");
    await page.getByRole("link", { name: "github" }).click();
    await settled(page);
    await save("addon");

    await page.goto(url);
    await settled(page);
    assert(!(await page.locator("main").innerText()).includes(process.env.HOME));
    const chart = await page.locator(".chart").boundingBox();
    await page.setViewportSize({ width: 1440, height: Math.round(chart.y + chart.height + 15) });
    await page.screenshot({ path: `${folder}/readme.png` });
  }
});
