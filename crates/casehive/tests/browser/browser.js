// A browser and the API, for the server whose sign-in link is the first argument. BROWSER may be `firefox`.
// Any error in the page, or a request to elsewhere, fails the run.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium, firefox } from "playwright-core";

export const link = new URL(process.argv[2]);
export const MARKUP = "<img src=x onerror=alert(1)>";

export async function api(method, path, body, headers = {}) {
  const authorization = `Bearer ${link.searchParams.get("token")}`;
  const response = await fetch(`${link.origin}/api/v1${path}`, {
    method,
    body: JSON.stringify(body),
    headers: { authorization, ...headers },
  });
  const answer = await response.json();
  assert.ok(response.ok, JSON.stringify(answer));
  return answer;
}

export const get = (path, headers) => api("GET", path, undefined, headers);
export const post = (path, body = {}, headers = {}) => api("POST", path, body, headers);
export const start = async (context, name = "main") => (await post("/cases?wait=20s", { name, context })).id;

export function apply(project, definitions, headers) {
  const files = Object.entries(definitions).map(([name, text]) => ({ path: `cases/${name}.yaml`, text }));
  return api("PUT", "/project", { project: { path: "casehive.yaml", text: project }, definitions: files }, headers);
}

export async function eventually(holds) {
  for (const deadline = Date.now() + 60_000; !(await holds()); await new Promise((later) => setTimeout(later, 50))) {
    assert.ok(Date.now() < deadline, `it never held: ${holds}`);
  }
}

function launch() {
  const found = (program) => execSync(`command -v ${program}`).toString().trim();
  if (process.env.BROWSER === "firefox")
    return firefox.launch({ channel: "moz-firefox", executablePath: found("firefox-esr || command -v firefox") });
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? found("chromium"), args: ["--disable-gpu", "--disable-quic"] });
}

/** What a person does with a page. */
export function user(page) {
  const button = (name, within = page) => within.getByRole("button", { name, exact: true }).first();
  return {
    page,
    button,
    open: (path) => page.goto(link.origin + path).then(() => page.locator("#link.good").waitFor()),
    press: (name, within) => button(name, within).click(),
    follow: (name) => page.locator("main").getByRole("link", { name }).first().click(),
    sees: (text, within = "main") => page.locator(within).getByText(text).first().waitFor(),
    text: (within = "main") => page.locator(within).first().innerText(),
    signIn: (token) => page.goto(`${link.origin}/?token=${token}`),
  };
}

export async function inBrowser(walk) {
  const browser = await launch();
  const page = await (await browser.newContext({ viewport: { width: 1280, height: 800 } })).newPage();
  const faults = [];
  const dialogs = [];
  page.context().setDefaultTimeout(Number(process.env.PATIENCE ?? 60_000));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (line) => line.type() === "error" && !/Failed to load|interrupted|establish/.test(line.text()) && faults.push(line.text()),
  );
  page.on("request", (request) => new URL(request.url()).hostname.startsWith("127.") || faults.push(request.url()));
  page.on("dialog", (dialog) => {
    (dialog.type() === "confirm" ? dialogs : faults).push(dialog.message());
    return dialog.accept();
  });
  try {
    await walk({ ...user(page), dialogs });
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(
      page.url(),
      await page
        .locator("body")
        .innerText({ timeout: 1000 })
        .catch(() => ""),
    );
    throw error;
  } finally {
    await browser.close();
  }
}

/** Runs the one that the second argument names, signed in as the operator. */
export function stories(all) {
  return inBrowser(async (person) => {
    await person.page.goto(link.href);
    await all[process.argv[3]](person, ...process.argv.slice(4));
  });
}
