// The server renders everything. These scripts keep a page live, and send its forms to the API.

import { handleActions } from "./actions.js";
import { handleKey } from "./keys.js";
import { listen } from "./live.js";
import { prepare } from "./shell.js";

const door = document.querySelector("form[data-resume]");
if (door) {
  // A link from another site comes without the cookie. A request from this page has it.
  if ((await fetch("/api/v1/session")).ok) location.replace(location.pathname + location.search);
} else if (document.getElementById("link")) {
  prepare(document);
  handleActions();
  document.addEventListener("keydown", handleKey);
  document.addEventListener("visibilitychange", listen);
  listen();
}
