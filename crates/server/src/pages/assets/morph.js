// Makes a page like a fresh copy of itself, without disturbing what the user points at, types in or has chosen.
//
// An element is only ever made like its namesake, so a control never comes to mean something else. What is in use stays,
// even when the fresh page no longer has it. A list holds still under the pointer, and the page scrolls to make up for
// whatever grows or shrinks above that.

const CONTROLS = "input, select, textarea";
const NAMING = ["id", "data-key", "name", "href"];
/** These are the user's, or a script's. */
const NEVER_COPIED = ["open", "style", "aria-invalid"];

/** @type {WeakSet<EventTarget>} */
export const touched = new WeakSet();
/** @type {{x: number, y: number} | undefined} */
let pointer;
/** @type {Element | null | undefined} */
let pointed;
let isHeld = false;

document.addEventListener("input", ({ target }) => target && touched.add(target));
document.addEventListener("pointermove", ({ x, y, pointerType }) => {
  pointer = pointerType === "touch" ? undefined : { x, y };
});
document.documentElement.addEventListener("pointerleave", () => {
  pointer = undefined;
});

/**
 * Gives whether anything was left as it was, because it is in use.
 * @param {Document} fresh
 */
export function update(fresh) {
  isHeld = false;
  steadily(() => {
    for (const id of ["content", "sections"]) {
      const [old, next] = [document, fresh].map((page) => page.getElementById(id));
      if (old && next) morph(old, next);
    }
  });
  return isHeld;
}

/**
 * Changes the page, and keeps what is pointed at where it was.
 * @param {() => void} change
 */
export function steadily(change) {
  const main = document.getElementById("content");
  pointed = pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest(`a, button, summary, label, tr, li, ${CONTROLS}`);
  const before = pointed?.getBoundingClientRect();
  change();
  if (main && pointed && before && main.contains(pointed)) keepInPlace(pointed, before, main);
  else if (main?.style.marginTop) main.style.marginTop = "";
}

/**
 * @param {Element} element
 * @param {DOMRect} before
 * @param {HTMLElement} main
 */
function keepInPlace(element, before, main) {
  const drift = () => element.getBoundingClientRect().top - before.top;
  if (Math.abs(drift()) >= 1) {
    document.body.style.minHeight = `${scrollY + innerHeight + Math.max(drift(), 0)}px`;
    scrollBy(0, drift());
    main.style.marginTop = `${Number.parseFloat(main.style.marginTop || "0") - drift()}px`;
  }
  const aside = before.left - element.getBoundingClientRect().left;
  if (Math.abs(aside) >= 1 && element instanceof HTMLElement) {
    Object.assign(element.style, { position: "relative", left: `${Number.parseFloat(element.style.left || "0") + aside}px` });
    element.addEventListener("pointerleave", () => element.style.removeProperty("left"), { once: true });
  }
}

/** @param {Node} node */
function isInUse(node) {
  if (!(node instanceof Element)) return false;
  const hasInput = [node, ...node.querySelectorAll(CONTROLS)].some((control) => touched.has(control));
  return hasInput || node.contains(pointed ?? null) || node.contains(document.activeElement);
}

/** @param {Node} node */
function nameOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const naming = node.matches("button, option, [type=checkbox]") ? [...NAMING, "value"] : NAMING;
  return JSON.stringify([node.nodeName, ...naming.map((name) => node.getAttribute(name))]);
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
export function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh) || old.matches("[data-own], [data-closed], [aria-busy]")) return;
  if (old.matches(CONTROLS) && (touched.has(old) || old === document.activeElement)) return;
  // What is answered must be what was read, so new words wait until they are asked for.
  if (old.hasAttribute("data-version") && old.getAttribute("data-version") !== fresh.getAttribute("data-version")) {
    old.dispatchEvent(new CustomEvent("outdated", { bubbles: true }));
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (NEVER_COPIED.includes(name) || old.getAttribute(name) === value) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  const unmatched = Map.groupBy(old.childNodes, nameOf);
  const pairs = [...fresh.childNodes].map((node) => ({ node, kept: unmatched.get(nameOf(node))?.shift() }));
  const keepsAll = old.hasAttribute("data-keeps");
  const isStill = keepsAll || (old.matches("tbody, ol, ul") && old.contains(pointed ?? null));
  for (const { node, kept } of pairs) if (kept) morph(kept, node);
  for (const node of [...unmatched.values()].flat()) {
    if (keepsAll) node.dispatchEvent(new CustomEvent("missed", { bubbles: true }));
    else if (isStill || isInUse(node)) retire(node);
    else node.remove();
  }
  if (isStill) {
    const lastKept = pairs.findLastIndex(({ kept }) => kept);
    const added = pairs.filter(({ kept }, index) => !kept && (keepsAll || (lastKept >= 0 && index > lastKept)));
    old.append(...added.map(({ node }) => node));
    isHeld ||= !keepsAll && pairs.some(({ kept }, index) => kept !== old.childNodes[index]);
    return;
  }
  const wanted = new Set(pairs.map(({ node, kept }) => kept ?? node));
  let next = old.firstChild;
  for (const node of wanted) {
    while (next && !wanted.has(next)) next = next.nextSibling;
    // Moving an element would take its focus, so the others move around it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else old.insertBefore(node, next);
  }
}

/** @param {Node} node */
function retire(node) {
  if (!(node instanceof Element)) return;
  isHeld = true;
  node.setAttribute("data-gone", "");
  for (const button of node.querySelectorAll("button")) button.disabled = true;
  if (node instanceof HTMLButtonElement) node.disabled = true;
}
