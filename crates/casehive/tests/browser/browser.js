// Chromium, signed in by the link in the first argument. Any error in its console, or request elsewhere, fails the run.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

export async function inBrowser(walk) {
  const link = new URL(process.argv[2]);
  const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const page = await (await browser.newContext({ baseURL: link.origin })).newPage();
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => line.type() === "error" && !line.text().includes("status of 4") && faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith(link.origin) || faults.push(request.url()));
  page.on("dialog", (dialog) => (dialog.type() === "confirm" || faults.push(dialog.message()), dialog.accept()));
  try {
    await walk(page, link);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}
