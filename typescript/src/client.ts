// The HTTP API: `call` for every operation, and methods for what takes more than one request.

import { randomUUID } from "node:crypto";
import { type Case, type InboxEntry, type Operations, type Resolved, ROUTES } from "./api.js";
import { Unreachable } from "./errors.js";
import { type CallOptions, type Connection, RETRY_MS, Server, sleep } from "./server.js";
import { isEvent, readStream, type StreamItem } from "./stream.js";

export type Input<Name extends keyof Operations> = Operations[Name]["input"];
export type Output<Name extends keyof Operations> = Operations[Name]["output"];
type Listing = { [Name in keyof Operations]: Output<Name> extends { items: unknown[] } ? Name : never }[keyof Operations];
type CaseOrId = string | { id: string };

export interface ClientOptions extends Connection {
  /** For how long a request that is safe to repeat is repeated while the server is away. Default: 10 seconds. */
  patienceMs?: number;
}

const idOf = (it: CaseOrId): string => (typeof it === "string" ? it : it.id);

export function hasEnded({ status }: Pick<Case, "status">): boolean {
  return ["COMPLETED", "FAULTED", "CANCELLED"].includes(status);
}

export class Client {
  readonly #server: Server;
  readonly #patienceMs: number;

  constructor(options: ClientOptions = {}) {
    this.#server = new Server(options);
    this.#patienceMs = options.patienceMs ?? 10_000;
  }

  /** Calls an operation by its name. One that only reads, or has a `key`, is repeated while the server is away. */
  async call<Name extends keyof Operations>(name: Name, input: Input<Name>, options: CallOptions = {}): Promise<Output<Name>> {
    if (!Object.hasOwn(ROUTES, name)) throw new TypeError(`there is no operation ${name}`);
    const [method, template, ...inQuery] = ROUTES[name];
    const fields = new Map<string, unknown>(Object.entries(input));
    const take = (field: string): unknown => {
      const value = fields.get(field);
      fields.delete(field);
      return value;
    };
    const path = template.replace(/{(\w+)}/g, (_, field) => encodeURIComponent(String(take(field))));
    const query = new URLSearchParams();
    for (const field of inQuery) {
      const value = take(field);
      if (value !== undefined && value !== null) query.set(field, String(value));
    }
    if (method === "GET" && fields.size > 0) throw new TypeError(`${name} takes no ${[...fields.keys()].join(", ")}`);
    const body = method === "GET" ? undefined : JSON.stringify(Object.fromEntries(fields));
    const bear = this.#patience(method === "GET" || options.key !== undefined);
    for (;;) {
      try {
        let text = "";
        for await (const piece of this.#server.send(method, `${path}?${query}`, body, options)) text += piece;
        return JSON.parse(text);
      } catch (error) {
        await bear(error);
      }
    }
  }

  /** Every item of a list, page after page. */
  async *list<Name extends Listing>(name: Name, input: Input<Name>, options?: CallOptions): AsyncGenerator<Output<Name>["items"][number]> {
    for (let wanted = input; ; ) {
      const page: { items: Output<Name>["items"]; next?: string | null } = await this.call(name, wanted, options);
      yield* page.items;
      if (!page.next || page.items.length === 0) return;
      wanted = { ...input, after: page.next };
    }
  }

  /** Starts a case, and resolves once that is on disk. The same `key` gives the same case. */
  start(name: string, context: Record<string, unknown> = {}, options: CallOptions = {}): Promise<Case> {
    return this.call("startCase", { name, context }, { ...options, key: options.key ?? randomUUID() });
  }

  /** Starts a case, and waits until it has ended or waits for something outside. */
  async run(name: string, context: Record<string, unknown> = {}, options: CallOptions = {}): Promise<Case> {
    return this.wait(await this.start(name, context, options), options);
  }

  /** Waits until a case has ended or, unless `toEnd`, waits for something outside, such as a person or an agent that is away. */
  async wait(it: CaseOrId, { toEnd = false, signal }: { toEnd?: boolean; signal?: AbortSignal } = {}): Promise<Case> {
    for (;;) {
      const latest = await this.call("getCase", { id: idOf(it), wait: "30s" }, { signal });
      if (hasEnded(latest) || !(toEnd || latest.status === "RUNNING")) return latest;
      if (latest.status !== "RUNNING") await sleep(RETRY_MS);
    }
  }

  /** A case's events after the one with this `seq`, and its live text. It takes up a lost connection, and ends with the case. */
  async *stream(it: CaseOrId, { after = 0, signal }: { after?: number; signal?: AbortSignal } = {}): AsyncGenerator<StreamItem> {
    const path = `/cases/${encodeURIComponent(idOf(it))}/stream`;
    for (let bear = this.#patience(true); ; ) {
      try {
        for await (const item of readStream(this.#server.send("GET", `${path}?after=${after}`, undefined, { signal }))) {
          bear = this.#patience(true);
          if (isEvent(item)) after = item.seq;
          yield item;
        }
        // A server that stops closes the stream in good order too.
        const { items } = await this.call("listCaseEvents", { id: idOf(it), after: String(after), limit: 1 }, { signal });
        if (items.length === 0 && hasEnded(await this.call("getCase", { id: idOf(it) }, { signal }))) return;
      } catch (error) {
        await bear(error);
      }
    }
  }

  /** The open entries, or those of one case. */
  async inbox(it?: CaseOrId): Promise<InboxEntry[]> {
    const entries = [];
    for await (const entry of this.list("listInbox", it ? { caseId: idOf(it) } : {})) entries.push(entry);
    return entries;
  }

  /** Answers an entry. It is refused with the status 409 if the entry has changed since it was listed. */
  resolve(entry: InboxEntry, outcome?: string, data?: Record<string, unknown>): Promise<Resolved> {
    return this.call("resolveInbox", { id: entry.id, version: entry.version, outcome, data });
  }

  /** Gives a function that pauses after a failure which is worth a repeat, and throws any other. */
  #patience(isRepeatable: boolean): (error: unknown) => Promise<void> {
    let deadline: number | undefined;
    return async (error) => {
      deadline ??= Date.now() + this.#patienceMs;
      if (!(isRepeatable && error instanceof Unreachable) || Date.now() >= deadline) throw error;
      await sleep(RETRY_MS);
    };
  }
}
