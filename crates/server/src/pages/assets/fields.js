// From a form's controls to a request's JSON. Values stay text all the way, since parsing would round a large number.

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement | HTMLButtonElement} Control */
/** @typedef {string | number | [number]} Step A key, an item in its order, or an item at exactly that index. */
/** @typedef {{kind: "object" | "list" | "exact", members: Map<string | number, Branch | string>}} Branch */

/** @param {string} text */
function number(text) {
  const value = Number(text);
  if (!Number.isFinite(value)) throw new Error(`${text} is not a number`);
  if (/^-?[1-9]\d{15,17}$/.test(text)) return text;
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER && !/e/i.test(text)) throw new Error("This number has too many digits");
  return JSON.stringify(value);
}

/** @param {string} text */
function json(text) {
  try {
    JSON.parse(text);
  } catch {
    throw new Error("This is not JSON. Look for a missing quote, comma or bracket");
  }
  return text;
}

/** @param {string} text */
const lines = (text) => text.split("\n").flatMap((line) => (line.trim() ? [line.trim()] : []));

/** @type {Record<string, (text: string) => string>} */
const KINDS = {
  json,
  number,
  each: json,
  lines: (text) => JSON.stringify(lines(text)),
  numbers: (text) => `[${lines(text).map(number)}]`,
  // Only what would be written back just as it was typed is taken for a number.
  any(text) {
    if (/^\s*([[{"]|(true|false|null)$)/.test(text)) return json(text);
    return JSON.stringify(Number(text)) === text ? text : JSON.stringify(text);
  },
};

/**
 * @param {Branch} branch
 * @param {Step[]} path
 * @param {string} value
 */
function put(branch, [step = "", ...rest], value) {
  const key = Array.isArray(step) ? step[0] : step;
  if (rest.length === 0) return void branch.members.set(key, value);
  const kind = Array.isArray(rest[0]) ? "exact" : typeof rest[0] === "number" ? "list" : "object";
  const inner = branch.members.get(key) ?? { kind, members: new Map() };
  branch.members.set(key, inner);
  if (typeof inner !== "string") put(inner, rest, value);
}

/**
 * @param {Branch | string} value
 * @returns {string}
 */
function write(value) {
  if (typeof value === "string") return value;
  const { kind, members } = value;
  if (kind === "object") return `{${[...members].map(([key, it]) => `${JSON.stringify(key)}:${write(it)}`)}}`;
  if (kind === "list") return `[${[...members.values()].map(write)}]`;
  const length = Math.max(...[...members.keys()].map(Number)) + 1;
  return `[${Array.from({ length }, (_, index) => write(members.get(index) ?? "null"))}]`;
}

/**
 * @param {Element} control
 * @param {string} message
 */
export function complain(control, message) {
  const place = control.closest(".field")?.querySelector("[data-own]");
  if (place) place.textContent = message;
  if (message) control.setAttribute("aria-invalid", "true");
  else control.removeAttribute("aria-invalid");
}

/**
 * Whether a text or a list that had a value has been emptied. In an item of a list, that is how the item is left out.
 * @param {Control} control
 * @param {Step[]} path
 * @param {Control[]} all
 */
function isCleared(control, path, all) {
  if (path.some((step) => typeof step === "number")) return false;
  if (control.matches("[checked]")) return !all.some((other) => other.name === control.name && other.matches(":checked"));
  return control.matches("[data-kind=text], [data-kind=lines], [data-kind=numbers]") && control.textContent?.trim() !== "";
}

/**
 * Gives nothing if a field is wrong, and says so beside each that is. A refusal needs none to be filled in.
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement | undefined} pressed
 */
export function bodyOf(form, pressed) {
  /** @type {Branch} */
  const body = { kind: "object", members: new Map() };
  const all = /** @type {Control[]} */ ([...form.querySelectorAll("input, select, textarea"), ...(pressed ? [pressed] : [])]);
  const faulty = [];
  for (const [index, control] of all.entries()) {
    const { name, value, validity, dataset } = control;
    try {
      if (!validity.valid && !(validity.valueMissing && !validity.badInput && pressed?.formNoValidate)) {
        throw new Error(control.validationMessage);
      }
      complain(control, "");
      if (!name) continue;
      const path = name.startsWith("[") ? JSON.parse(name) : [name];
      if (value.trim() === "" || control.matches("[type=checkbox]:not(:checked)")) {
        if (isCleared(control, path, all)) put(body, path, dataset.kind === "text" ? '""' : "[]");
        continue;
      }
      put(body, dataset.kind === "each" ? [...path, index] : path, (KINDS[dataset.kind ?? ""] ?? JSON.stringify)(value));
    } catch (error) {
      complain(control, error instanceof Error ? error.message : "");
      faulty.push(control);
    }
  }
  faulty[0]?.closest("details")?.setAttribute("open", "");
  faulty[0]?.focus();
  return faulty.length === 0 ? write(body) : undefined;
}
