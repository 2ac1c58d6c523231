// Starting a case from its schema's form, and finding it again. The project is in tests/product/pages.rs.
import assert from "node:assert/strict";
import { inBrowser } from "./browser.js";

await inBrowser(async (page, link) => {
  await page.goto(link.href);
  for (const customer of ["Acme", "007"]) {
    await page.goto("/cases");
    await page.getByLabel("Customer's name").fill(customer);
    await page.getByLabel("total").fill("12.5");
    await page.getByLabel("urgent").selectOption("true");
    await page.getByRole("button", { name: "Start" }).click();
    await page.waitForURL(/cases\/\w+/);
  }
  const started = await page.request.get(`/api/v1${new URL(page.url()).pathname}`);
  assert.deepEqual((await started.json()).context, { customer: "007", total: 12.5, urgent: true });

  await page.goto("/cases");
  await page.getByLabel("Search").fill("acm");
  await page.keyboard.press("Enter");
  await page.waitForURL(/q=acm/);
  assert.match((await page.locator("tbody tr").allInnerTexts()).join("|"), /^[^|]*customer Acme[^|]*$/);
});
