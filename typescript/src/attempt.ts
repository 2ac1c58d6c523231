// One attempt: it calls the function, renews the lease and sends the text meanwhile, and replies.

import { inspect } from "node:util";
import { type Agent, type Answer, Busy, Decline, Reply, type Task, Unknown } from "./agent.js";
import type { Polled } from "./api.js";
import type { Client } from "./client.js";
import { Refusal, Unreachable } from "./errors.js";
import { RETRY_MS, sleep } from "./server.js";

export type Lease = { [Field in keyof Polled]-?: NonNullable<Polled[Field]> };

const PARTING_MS = 10_000;
const REPLY_MS = 30_000;

export class Attempt {
  readonly #over = new AbortController();
  #text = "";
  #isDone = false;
  #stir = (): void => {};

  constructor(
    readonly client: Client,
    readonly lease: Lease,
    readonly stop: AbortSignal,
  ) {}

  async make(agent: Agent): Promise<void> {
    const write = (text: string): void => {
      this.#text += text;
      this.#stir();
    };
    const kept = this.#keepLease();
    const answer = await answerOf(agent, this.lease.input, {
      ...this.lease.task,
      society: this.lease.society,
      signal: this.#over.signal,
      write,
    });
    this.#isDone = true;
    this.#stir();
    await kept;
    if (!this.#over.signal.aborted) await this.#reply(answer);
  }

  async #keepLease(): Promise<void> {
    let pauseMs = this.lease.leaseMs / 4;
    while (!this.#over.signal.aborted && (this.#text || !this.#isDone)) {
      if (!this.#text) await this.#pause(pauseMs);
      const text = this.#text;
      this.#text = "";
      if (text || !this.#isDone) pauseMs = await this.#renew(text);
    }
  }

  #pause(ms: number): Promise<void> {
    return new Promise((done) => {
      const timer = setTimeout(done, ms);
      this.#stir = () => {
        clearTimeout(timer);
        done();
      };
    });
  }

  /** Gives the time until the next renewal. Text renews a lease as a heartbeat does. */
  async #renew(text: string): Promise<number> {
    const { token, leaseMs } = this.lease;
    const options = { signal: AbortSignal.timeout(Math.ceil(leaseMs / 2)) };
    try {
      await (text ? this.client.call("sendText", { token, text }, options) : this.client.call("heartbeat", { token }, options));
    } catch (error) {
      if (isAway(error)) return Math.min(leaseMs / 4, RETRY_MS);
      if (text) return this.#renew("");
      this.#over.abort(new Error("the result is no longer wanted"));
    }
    return leaseMs / 4;
  }

  async #reply(answer: Answer, isSecond = false): Promise<void> {
    for (let deadline: number | undefined; ; await sleep(RETRY_MS)) {
      try {
        await this.client.call("replyToAttempt", { ...answer, token: this.lease.token }, { signal: AbortSignal.timeout(REPLY_MS) });
        return;
      } catch (error) {
        if (error instanceof Refusal && !isAway(error)) {
          if (isSecond || ![400, 413, 422].includes(error.status)) return console.warn(`casehive: a reply was refused: ${error.message}`);
          // Work whose output cannot be delivered has been done all the same.
          const kind = "output" in answer || "unknown" in answer ? "unknown" : "fail";
          return this.#reply({ [kind]: `the server refused its reply: ${error.message}` }, true);
        }
        if (this.stop.aborted) deadline ??= Date.now() + PARTING_MS;
        if (deadline && Date.now() >= deadline) return console.warn(`casehive: stopped with a reply undelivered: ${error}`);
      }
    }
  }
}

export function isAway(error: unknown): boolean {
  return error instanceof Unreachable || (error instanceof DOMException && error.name === "TimeoutError");
}

async function answerOf(agent: Agent, input: unknown, task: Task): Promise<Answer> {
  try {
    const result = await agent.work(input, task);
    return JSON.parse(JSON.stringify(result instanceof Reply ? result.fields : { output: result ?? null }));
  } catch (error) {
    if (error instanceof Decline) return { decline: error.message || "it gave no reason" };
    if (error instanceof Unknown) return { unknown: error.message || "it gave no reason" };
    if (error instanceof Busy) return { busy: error.seconds };
    if (!task.signal.aborted) console.error(`casehive: ${agent.name} failed:`, error);
    return { fail: error instanceof Error ? String(error) : inspect(error) };
  }
}
