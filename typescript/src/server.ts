// Finding a server, and sending it one request.

import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Refusal, Unreachable } from "./errors.js";

export interface Connection {
  /** Default: `CASEHIVE_URL`, or else the server that is running on the project around the working folder. */
  url?: string;
  /** Default: `CASEHIVE_TOKEN`, or else, on the project's own server, the operator's. */
  token?: string;
  /** Default: `CASEHIVE_TENANT`. */
  tenant?: string;
}

export interface CallOptions {
  signal?: AbortSignal;
  /** An idempotency key, for the operations that take one. */
  key?: string;
}

export const RETRY_MS = 250;
export const sleep = (ms: number): Promise<void> => new Promise((done) => setTimeout(done, ms));

export class Server {
  readonly #url: string | undefined;
  readonly #token: string | undefined;
  readonly #tenant: string | undefined;
  readonly #folder = resolve(process.env.CASEHIVE_DIR ?? ".");

  constructor({ url, token, tenant }: Connection) {
    this.#url = url || process.env.CASEHIVE_URL;
    this.#token = token || process.env.CASEHIVE_TOKEN;
    this.#tenant = tenant || process.env.CASEHIVE_TENANT;
    if (this.#url && !/^https?:\/\//.test(this.#url)) throw new TypeError(`${this.#url} is not a URL such as http://127.0.0.1:7400`);
  }

  /** Yields the text of a successful response as it comes. */
  async *send(method: string, path: string, body: string | undefined, { signal, key }: CallOptions): AsyncGenerator<string> {
    const { url, token } = this.#address();
    const headers = new Headers({ "Content-Type": "application/json" });
    if (token) headers.set("Authorization", `Bearer ${token.trim()}`);
    if (this.#tenant) headers.set("Casehive-Tenant", this.#tenant);
    if (key) headers.set("Idempotency-Key", key);
    let response: Response;
    let own: string | undefined;
    try {
      response = await fetch(`${url.replace(/\/+$/, "")}/api/v1${path}`, { method, headers, body, signal, redirect: "manual" });
      if (response.ok) return yield* response.body?.pipeThrough(new TextDecoderStream()) ?? [];
      // A proxy refuses in its own words, which are seldom JSON.
      const text = await response.text();
      if (response.headers.get("Content-Type")?.includes("json")) own = JSON.parse(text).detail;
    } catch (cause) {
      signal?.throwIfAborted();
      throw new Unreachable(503, `no answer from casehive at ${url}: ${(cause as Error).cause ?? cause}`, { cause });
    }
    if (response.status === 401 && this.#address().token !== token) throw new Unreachable(503, `casehive at ${url} has restarted`);
    const { status, statusText } = response;
    const isAway = [429, 502, 503, 504].includes(status) || (status >= 500 && !own);
    throw new (isAway ? Unreachable : Refusal)(status, own ?? `HTTP ${status} ${statusText}, from a proxy`);
  }

  /** Read for each request, since a server that restarts has a new token and may have a new port. */
  #address(): { url: string; token?: string } {
    if (this.#url) return { url: this.#url, token: this.#token };
    const folders = process.env.CASEHIVE_DATA ? [process.env.CASEHIVE_DATA] : around(this.#folder).map((it) => join(it, ".casehive"));
    const file = folders.map((it) => join(it, "server.json")).find(existsSync);
    if (!file) throw new Unreachable(503, "no server has run on this project: start `casehive serve`, or set CASEHIVE_URL");
    const server = JSON.parse(readFileSync(file, "utf8"));
    return { url: server.url, token: this.#token || server.token };
  }
}

function around(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...around(dirname(folder))];
}
