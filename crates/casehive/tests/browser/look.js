// Opens each path, light and dark, wide and narrow, and holds it against axe-core. With SCREENSHOTS, saves pictures there.
import assert from "node:assert/strict";
import axe from "axe-core";
import { inBrowser, link } from "./browser.js";

await inBrowser(async ({ page }) => {
  const faults = [];
  async function look(path) {
    await page.goto(link.origin + path);
    for (const colorScheme of ["light", "dark"]) {
      for (const width of [1280, 390]) {
        await page.emulateMedia({ colorScheme });
        await page.setViewportSize({ width, height: 800 });
        await page.evaluate(axe.source);
        const { violations } = await page.evaluate(() => axe.run({ resultTypes: ["violations"] }));
        const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
        const found = serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
        if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) found.push("it is too wide");
        faults.push(...found.map((fault) => `${path}, ${colorScheme}, ${width}: ${fault}`));
        const name = `${path.replace(/[0-9a-f]{24}|\W/g, "-")}-${colorScheme}-${width}.png`;
        if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/page${name}`, fullPage: true });
      }
    }
  }
  await look("/?signed-out");
  await page.goto(link.href);
  for (const path of process.argv.slice(3)) await look(path);
  assert.deepEqual(faults, []);
});
