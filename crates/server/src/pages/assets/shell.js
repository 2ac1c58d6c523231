// What the other scripts share: the tab's tenant, the notice, and what is done to every page as it comes.

/** The tenant that this page shows, which every request names. */
export const tenant = document.querySelector("header")?.dataset.tenant ?? "";
const isTenantInAddress = new URLSearchParams(location.search).has("tenant");

/**
 * An address of this site, with the tab's tenant.
 * @param {string} address
 */
export function own(address) {
  const url = new URL(address, location.href);
  if (isTenantInAddress) url.searchParams.set("tenant", tenant);
  return url.pathname + url.search + url.hash;
}

/** @type {ReturnType<typeof setTimeout> | undefined} */
let fading;

/**
 * Good news fades. Trouble stays until the next notice, or until Escape.
 * @param {string} text
 * @param {"good" | "bad" | "offline"} tone
 */
export function notify(text, tone = "good") {
  const notice = document.getElementById("notice");
  if (!notice) return;
  clearTimeout(fading);
  notice.textContent = text;
  notice.className = tone;
  if (text && tone === "good") fading = setTimeout(() => notify(""), 5000);
}

/** @param {Document} page */
export function prepare(page) {
  for (const time of page.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const isToday = at.toDateString() === new Date().toDateString();
    time.textContent = at.toLocaleString([], isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
  }
  // On a phone a row is a paragraph, and each cell has its heading beside it.
  for (const table of page.querySelectorAll("table")) {
    const headings = [...(table.tHead?.rows[0]?.cells ?? [])].map((cell) => cell.textContent ?? "");
    for (const row of table.tBodies[0]?.rows ?? []) {
      for (const cell of row.cells) cell.dataset.label = headings[cell.cellIndex];
    }
  }
  if (isTenantInAddress) keepTenant(page);
}

/** @param {Document} page */
function keepTenant(page) {
  for (const link of page.querySelectorAll("a[href^='/'], a[href^='?']")) {
    link.setAttribute("href", own(link.getAttribute("href") ?? ""));
  }
  for (const form of page.querySelectorAll("form:not([data-post], [method], :has([name=tenant]))")) {
    const field = page.createElement("input");
    for (const [name, value] of Object.entries({ type: "hidden", name: "tenant", value: tenant })) field.setAttribute(name, value);
    form.append(field);
  }
}

/**
 * @param {string} address
 * @returns {Promise<Document>}
 */
export async function load(address) {
  const response = await fetch(own(address));
  if (response.status === 401) location.reload();
  if (response.status === 401 || response.status >= 500) throw new Error("The page cannot be had now");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  prepare(page);
  return page;
}
