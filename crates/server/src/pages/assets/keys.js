// The keyboard: moving through the inbox and answering it, and reaching a page's search.

import { notify } from "./shell.js";

/** @param {number} step */
function move(step) {
  const all = [...document.querySelectorAll("[data-fate]")];
  const here = all.findIndex((entry) => entry.contains(document.activeElement));
  const beyond = step > 0 ? all.slice(here + 1) : all.slice(0, Math.max(here, 0)).reverse();
  const next = beyond.find((entry) => !entry.matches("[data-closed]"));
  if (next instanceof HTMLElement) next.focus();
}

/** @param {KeyboardEvent} event */
export function handleKey(event) {
  const { key, target, repeat, ctrlKey, metaKey, altKey } = event;
  if (!(target instanceof Element) || ctrlKey || metaKey || altKey) return;
  const entry = target.closest("[data-fate]");
  if (key === "Escape") {
    notify("");
    if (entry instanceof HTMLElement) entry.focus();
  } else if (target.matches("input, select, textarea")) {
    // Enter in a field would press the first button, which may be Approve.
    if (key === "Enter" && target.matches("input") && target.closest("form:has(button ~ button)")?.hasAttribute("data-post")) {
      event.preventDefault();
    }
  } else if (key === "j" || key === "k") {
    move(key === "j" ? 1 : -1);
  } else if ((key === "a" || key === "r") && !repeat) {
    event.preventDefault();
    const button = entry?.querySelector(`[aria-keyshortcuts=${key}]`);
    if (button instanceof HTMLElement) button.click();
  } else if (key === "/") {
    const search = document.querySelector("[role=search] input");
    if (!(search instanceof HTMLElement)) return;
    event.preventDefault();
    search.focus();
  }
}
