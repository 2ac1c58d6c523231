// Shows the text that a case's attempts are still writing.

import { steadily } from "./morph.js";
import { tenant } from "./shell.js";

/** @typedef {{type: string, binding: string, item?: number, call?: number, text?: string, first?: boolean}} Item */

/** @type {Map<string, string>} */
const drafts = new Map();
/** @type {AbortController | undefined} */
let reading;

export function followDrafts() {
  const address = document.querySelector("[data-stream]")?.getAttribute("data-stream");
  if (!address || document.hidden || !document.querySelector("[data-draft]")) {
    reading?.abort();
    return;
  }
  paint();
  if (reading) return;
  reading = new AbortController();
  // The next change to the page tries again.
  read(address, reading.signal)
    .catch(() => {})
    .finally(() => {
      reading = undefined;
    });
}

function paint() {
  for (const place of document.querySelectorAll("[data-draft]")) {
    const text = drafts.get(place.getAttribute("data-draft") ?? "") ?? "";
    if (place.textContent !== text) steadily(() => place.replaceChildren(text));
  }
}

/**
 * @param {string} address
 * @param {AbortSignal} signal
 */
async function read(address, signal) {
  const response = await fetch(address, { signal, headers: { "casehive-tenant": tenant } });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data: ")) take(JSON.parse(line.slice("data: ".length)));
    paint();
  }
}

/** @param {Item} item */
function take({ type, binding, item, call, text, first }) {
  const part = [binding, item, call].join("/");
  if (type === "TEXT_DELTA") drafts.set(part, (first ? "" : (drafts.get(part) ?? "")) + text);
  else if (type === "TEXT_ABANDONED" || type === "TASK_DISPATCHED") drafts.delete(part);
}
