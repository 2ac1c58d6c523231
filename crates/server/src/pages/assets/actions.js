// Sends forms to the API. Each action has a name of its own until it has succeeded, so that it may be sent again.

import { bodyOf, complain } from "./fields.js";
import { refresh } from "./live.js";
import { touched } from "./morph.js";
import { load, notify, own, tenant } from "./shell.js";

/** @type {WeakMap<HTMLFormElement, {body: string, name: string}>} */
const unconfirmed = new WeakMap();

/**
 * @param {HTMLFormElement} form
 * @param {string} body
 */
function nameFor(form, body) {
  const earlier = unconfirmed.get(form);
  const name = earlier?.body === body ? earlier.name : crypto.getRandomValues(new Uint32Array(4)).join("-");
  unconfirmed.set(form, { body, name });
  return name;
}

/**
 * Gives whether the page is being left.
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement | undefined} pressed
 * @param {string} body
 */
async function send(form, pressed, body) {
  const name = nameFor(form, body);
  const headers = { "casehive-tenant": tenant, "casehive-action": name, "idempotency-key": name };
  const response = await fetch(form.dataset.post ?? "", { method: "POST", headers, body });
  const answer = await response.json();
  if (!response.ok) {
    refused(form, answer.detail);
    return false;
  }
  const page = form.dataset.open?.replace(/{(\w+)}/, (_, key) => answer[key] ?? "{}");
  if (page && !page.includes("{}")) {
    location.assign(own(page));
    return true;
  }
  unconfirmed.delete(form);
  for (const control of form.querySelectorAll("*")) touched.delete(control);
  const said = pressed?.dataset.say ?? form.dataset.say ?? "Done";
  const entry = form.closest("[data-fate]");
  if (entry) {
    close(entry, `${said}, by you`);
  } else {
    form.reset();
    notify(said);
  }
  return false;
}

/**
 * @param {HTMLFormElement} form
 * @param {string} detail
 */
function refused(form, detail) {
  const plain = detail.replaceAll("`", "");
  let isPlaced = false;
  for (const [, pointer, message = ""] of plain.matchAll(/at (\/[^,]*), ([^;]*)/g)) {
    const control = form.querySelector(`[data-pointer="${CSS.escape(pointer ?? "")}"] [name]`);
    if (control) complain(control, message.replace(/does not match ".*"/, "is not in the form that is asked for"));
    isPlaced ||= control !== null;
  }
  notify(isPlaced ? "Please look at the marked fields" : plain.charAt(0).toUpperCase() + plain.slice(1), "bad");
}

/**
 * An inbox entry stays where it is, with what became of it.
 * @param {Element} entry
 * @param {string} fate
 */
function close(entry, fate) {
  if (entry.contains(document.activeElement) && entry instanceof HTMLElement) entry.focus({ preventScroll: true });
  entry.setAttribute("data-closed", "");
  for (const control of entry.querySelectorAll("button, input, select, textarea")) control.setAttribute("disabled", "");
  entry.querySelector(".result")?.replaceChildren(fate);
}

/** @param {SubmitEvent} event */
async function submit(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && form.dataset.post)) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const pressed = event.submitter instanceof HTMLButtonElement ? event.submitter : undefined;
  const toChange = form.querySelector("[data-to-change]");
  if (toChange && ![...toChange.querySelectorAll("[name]")].some((control) => touched.has(control))) {
    return notify(toChange.getAttribute("data-to-change") ?? "", "bad");
  }
  const body = bodyOf(form, pressed);
  if (!body || (pressed?.dataset.confirm && !confirm(pressed.dataset.confirm))) return;
  notify("");
  form.setAttribute("aria-busy", "true");
  const isLeaving = await send(form, pressed, body).catch(() => {
    notify("The server did not answer. It is safe to press again: this happens only once.", "offline");
  });
  if (isLeaving) return;
  form.removeAttribute("aria-busy");
  await refresh();
}

/** @param {Event} event */
async function lookUpFate({ target: entry }) {
  if (!(entry instanceof HTMLElement) || entry.matches("[data-closed], :has([aria-busy])")) return;
  const page = await load(entry.dataset.fate ?? "").catch(() => undefined);
  const fate = page?.getElementById("fate")?.textContent;
  if (fate && !entry.matches("[data-closed]")) close(entry, fate);
}

/** @param {Event} event */
function offerLatest({ target: entry }) {
  if (!(entry instanceof HTMLElement) || entry.querySelector(".result button")) return;
  const button = Object.assign(document.createElement("button"), { textContent: "This has changed. Show the latest", className: "small" });
  button.onclick = () => {
    entry.removeAttribute("data-version");
    entry.focus({ preventScroll: true });
    button.remove();
    refresh();
  };
  entry.querySelector(".result")?.replaceChildren(button);
}

export function handleActions() {
  document.addEventListener("submit", submit);
  document.addEventListener("missed", lookUpFate);
  document.addEventListener("outdated", offerLatest);
  // The second half of a double click is meant for whatever the first half met.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target instanceof Element && event.target.closest("button")) event.preventDefault();
  });
  // A page that the browser brings back from its cache is as it was when it was left.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}
