// Fetches the page again whenever the server says that something has happened.

import { followDrafts } from "./drafts.js";
import { update } from "./morph.js";
import { load, notify, own } from "./shell.js";

/** How soon to look again at what was held back, or at work that the feed does not tell of. */
const AGAIN_MS = 1000;

/** @type {Promise<void> | undefined} */
let refreshing;
let isStale = false;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let again;
/** @type {EventSource | undefined} */
let source;

/** @param {"Live" | "Held while you point" | "Reconnecting"} state */
function show(state) {
  const link = document.getElementById("link");
  if (!link || link.textContent === state) return;
  link.textContent = state;
  link.className = state === "Reconnecting" ? "bad" : "good";
}

async function catchUp() {
  while (isStale) {
    isStale = false;
    const isHeld = update(await load(location.href));
    show(isHeld ? "Held while you point" : "Live");
    followDrafts();
    clearTimeout(again);
    if (!document.hidden && (isHeld || document.querySelector("[data-busy]"))) again = setTimeout(refresh, AGAIN_MS);
  }
}

export function refresh() {
  isStale = true;
  refreshing ??= catchUp()
    .catch(() => show("Reconnecting"))
    .finally(() => {
      refreshing = undefined;
    });
  return refreshing;
}

/** A browser allows a server few connections, so a hidden tab holds none. */
export function listen() {
  source?.close();
  followDrafts();
  if (document.hidden) return;
  const opened = new EventSource(own("/live"));
  opened.onopen = () => document.querySelector("#notice.offline") && notify("The server can be reached again");
  opened.onmessage = refresh;
  opened.onerror = () => {
    show("Reconnecting");
    if (opened.readyState === EventSource.CLOSED) setTimeout(() => refresh().then(listen), 2000);
  };
  source = opened;
}
