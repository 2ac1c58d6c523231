// Keeps a page live, and sends its forms to the API. The server renders everything.

const link = document.getElementById("link");
const notice = document.getElementById("notice");

function showTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const isToday = at.toDateString() === new Date().toDateString();
    time.textContent = at.toLocaleString([], isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
  }
}

// Makes `old` like `fresh` in place, so that focus, scrolling, open details and what is being typed all stay.
// An element with an id is only ever made like its namesake, so a button never comes to mean another entry.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  const key = (node) => `${node.nodeName} ${node.id ?? ""}`;
  const wanted = [...fresh.childNodes];
  const unmatched = Map.groupBy(old.childNodes, key);
  const matches = wanted.map((node) => unmatched.get(key(node))?.shift());
  for (const node of [...unmatched.values()].flat()) node.remove();
  wanted.forEach((node, index) => {
    const kept = matches[index];
    if (kept) morph(kept, node);
    if (old.childNodes[index] !== (kept ?? node)) old.insertBefore(kept ?? node, old.childNodes[index] ?? null);
  });
}

let refreshing = null;
let stale = false;

async function refresh() {
  stale = true;
  refreshing ??= (async () => {
    while (stale) {
      stale = false;
      const response = await fetch(location.href);
      if (response.status === 401) return location.reload();
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      showTimes(page);
      for (const id of ["content", "sections"]) morph(document.getElementById(id), page.getElementById(id));
    }
  })()
    .catch(() => connected(false))
    .finally(() => (refreshing = null));
  await refreshing;
}

function connected(is) {
  link.className = is ? "good" : "bad";
  link.textContent = is ? "Live" : "Reconnecting";
}

// A browser allows a server few connections, so a hidden tab holds none.
let source;
function listen() {
  source?.close();
  if (document.hidden) return;
  source = new EventSource("/live");
  source.onmessage = () => {
    if (link.className !== "good") connected(true);
    refresh();
  };
  source.onerror = () => {
    connected(false);
    if (source.readyState === EventSource.CLOSED) setTimeout(() => refresh().then(listen), 2000);
  };
}

// JSON is sent as it was typed, since parsing it here would round large numbers.
function encode(form, name, text) {
  const json = form.elements[name].dataset?.json;
  if (json === undefined) return JSON.stringify(text);
  try {
    JSON.parse(text);
    return text;
  } catch (error) {
    if (json !== "or-text" || /^\s*[[{"]/.test(text)) throw new Error(`The ${name} is not JSON: ${error.message}`);
    return JSON.stringify(text);
  }
}

// A field named `context.KEY` or `data.KEY` goes into that object.
function bodyOf(form, submitter) {
  const [top, inner] = [[], { context: [], data: [] }];
  for (const [name, text] of new FormData(form, submitter)) {
    const [, object, key] = name.match(/^(?:(context|data)\.)?(.*)$/s);
    if (text.trim() !== "") (inner[object] ?? top).push(`${JSON.stringify(key)}:${encode(form, name, text)}`);
  }
  for (const [object, fields] of Object.entries(inner)) {
    if (fields.length > 0) top.push(`"${object}":{${fields.join(",")}}`);
  }
  return `{${top.join(",")}}`;
}

const sending = new WeakSet();

async function send(form, submitter) {
  const { post, then } = form.dataset;
  const response = await fetch(post, { method: "POST", body: bodyOf(form, submitter) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  if (then) return location.assign(`${then}/${answer.id}`);
  form.reset();
  await refresh();
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!form.dataset.post && !form.dataset.go) return;
  event.preventDefault();
  if (form.dataset.go) return location.assign(`${form.dataset.go}/${encodeURIComponent(new FormData(form).get("id").trim())}`);
  if (sending.has(form) || (submitter?.dataset.confirm && !confirm(submitter.dataset.confirm))) return;
  sending.add(form);
  notice.textContent = "";
  await send(form, submitter).catch((error) => (notice.textContent = error.message));
  sending.delete(form);
});

// A link from another site comes without the cookie. A request from this page has it.
const door = document.querySelector("form[data-resume]");
if (door && (await fetch("/api/v1/session")).ok) location.replace(door.elements.next.value);

showTimes(document);
if (link) {
  notice.addEventListener("click", () => (notice.textContent = ""));
  document.addEventListener("keydown", ({ key }) => key === "Escape" && (notice.textContent = ""));
  document.addEventListener("visibilitychange", listen);
  listen();
}
