// A notification's link, followed from another site: first by someone who must sign in, and then by someone who has.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { inBrowser } from "./browser.js";

const [target, title] = process.argv.slice(3);
const chat = createServer((_, response) => response.setHeader("content-type", "text/html").end(`<a href="${target}">Open</a>`));
await new Promise((listening) => chat.listen(0, "127.0.0.2", listening));

await inBrowser(async (first, link) => {
  const page = await first.context().newPage();
  for (const mustSignIn of [true, false]) {
    await page.goto(`http://127.0.0.2:${chat.address().port}/`);
    await page.getByText("Open").click();
    if (mustSignIn) {
      await page.getByLabel("Token").fill(link.searchParams.get("token"));
      await page.keyboard.press("Enter");
    }
    await page.getByRole("heading", { name: title }).waitFor();
    assert.match(page.url(), /\/inbox\?caseId=\w+$/);
  }
}).finally(() => chat.close());
