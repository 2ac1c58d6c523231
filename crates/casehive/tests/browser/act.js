// Every action that the pages offer. The project is the one in tests/product/pages.rs.
import assert from "node:assert/strict";
import { inBrowser } from "./browser.js";

const MARKUP = "<img src=x onerror=alert(1)>";

await inBrowser(async (page, link) => {
  const press = (name) => page.getByRole("button", { name, exact: true }).first().click();
  const sees = (text, within = "main") => page.locator(within).getByText(text).first().waitFor();
  async function start(context) {
    await page.goto("/cases");
    await page.getByLabel("Context").fill(JSON.stringify(context));
    await press("Start");
    await page.waitForURL(/cases\/\w+/);
  }

  await page.goto("/");
  await page.getByLabel("Token").fill("wrong");
  await press("Sign in");
  await sees("unknown");
  await page.getByLabel("Token").fill(link.searchParams.get("token"));
  await page.keyboard.press("Enter");
  await sees("Live", "header");
  assert.equal(page.url(), `${link.origin}/`);

  await page.goto("/cases");
  await page.getByLabel("Context").fill("{oops");
  await press("Start");
  await sees("is not JSON", "#notice");

  // The case finishes by a request that this page did not make, and what is being typed outlasts the changes before that.
  await start({ note: MARKUP });
  await sees("Waiting", "h1");
  await page.evaluate(() => (window.loadedOnce = true));
  await page.getByLabel("Path").fill("half typed");
  const signal = (path) => page.request.post(`/api/v1${new URL(page.url()).pathname}/signals`, { data: { path, value: true } });
  await signal("noise");
  await sees('"noise": true', "#context section:last-child");
  assert.equal(await page.getByLabel("Path").inputValue(), "half typed");
  await signal("go");
  await sees("Completed", "h1");
  assert.ok(await page.evaluate(() => window.loadedOnce));
  await sees(MARKUP, "#context section:last-child");
  await page.getByRole("link", { name: "1", exact: true }).click();
  await sees("Context after event 1");
  assert.doesNotMatch(await page.locator("#context section:last-child pre").innerText(), /noise/);

  await start({ ask: MARKUP });
  await page.getByRole("link", { name: "Inbox 1" }).click();
  await sees(MARKUP, "h2");
  await press("Approve");
  await sees("Nothing waits for you");

  await start({ fail: MARKUP });
  await page.getByLabel("Path").fill("go");
  await page.getByLabel("Value").fill("true");
  await press("Signal");
  await sees("Faulted", "h1");
  await sees(MARKUP, ".timeline");
  await press("Retry");
  await sees("retry of");
  await start({});
  await press("Cancel");
  await sees("Cancelled", "h1");

  await page.goto("/agents");
  await page.getByRole("link", { name: "<b>ada</b>" }).click();
  await press("Pause");
  await sees("Paused");
  await press("Resume");

  await page.goto("/society");
  await page.getByLabel("Topology").selectOption("mesh");
  await press("Change");
  await page.getByRole("img", { name: "A mesh of 1" }).waitFor();

  await page.request.post("/api/v1/evolution/concerns", { data: { category: "timeout", target: "agents/<b>ada</b>", detail: MARKUP } });
  await page.goto("/evolution");
  await press("Tick now");
  await sees("Awaiting approval");
  await page.goto("/inbox");
  await sees("+ timeout: 2m");
  await press("Approve");
  await sees("Nothing waits for you");
  await page.goto("/evolution/imp-1");
  await sees("Trial", "h1");
  await sees(MARKUP);
  await press("Revert");
  await sees("Reverted", "h1");
});
