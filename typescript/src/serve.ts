// Polling for agents' tasks.

import { setMaxListeners } from "node:events";
import type { Agent } from "./agent.js";
import { Attempt, isAway, type Lease } from "./attempt.js";
import { Client } from "./client.js";
import { RETRY_MS, sleep } from "./server.js";

export interface ServeOptions {
  client?: Client;
  /** Stops it, in place of SIGINT and SIGTERM. */
  signal?: AbortSignal;
}

const POLL_SECONDS = 20;
const SIGNALS = ["SIGINT", "SIGTERM"];

/**
 * Does the agents' tasks until it is stopped, and then finishes those that it holds. It waits out a server that is away, and
 * rejects if the server refuses its token or knows no such agent.
 */
export async function serve(agents: Agent | Agent[], { client = new Client(), signal }: ServeOptions = {}): Promise<void> {
  const shift = new Shift(client);
  const stop = (): void => {
    // A second signal then ends the process at once.
    for (const name of SIGNALS) process.off(name, stop);
    signal?.removeEventListener("abort", stop);
    shift.stop.abort();
  };
  if (signal?.aborted) return;
  signal?.addEventListener("abort", stop);
  for (const name of signal ? [] : SIGNALS) process.on(name, stop);
  const seats = [agents].flat().flatMap((agent) => Array.from({ length: agent.concurrency }, () => shift.seat(agent).finally(stop)));
  await Promise.allSettled(seats);
  await Promise.all(seats);
}

class Shift {
  readonly stop = new AbortController();
  #isAway = false;

  constructor(readonly client: Client) {
    setMaxListeners(0, this.stop.signal);
  }

  /** Makes one attempt after another. */
  async seat(agent: Agent): Promise<void> {
    while (!this.stop.signal.aborted) {
      const lease = await this.#poll(agent);
      if (lease) await new Attempt(this.client, lease, this.stop.signal).make(agent);
    }
  }

  async #poll({ name }: Agent): Promise<Lease | undefined> {
    const poll = new AbortController();
    const abort = (): void => poll.abort(new DOMException("no answer to a poll", "TimeoutError"));
    const timer = setTimeout(abort, (POLL_SECONDS + 10) * 1000);
    this.stop.signal.addEventListener("abort", abort);
    try {
      const polled = await this.client.call("pollTasks", { name, wait: `${POLL_SECONDS}s` }, { signal: poll.signal });
      this.#isAway = false;
      return polled.token ? (polled as Lease) : undefined;
    } catch (error) {
      if (this.stop.signal.aborted) return;
      if (!isAway(error)) throw error;
      if (!this.#isAway) console.warn(`casehive: ${name} waits for the server: ${(error as Error).message}`);
      this.#isAway = true;
      await sleep(RETRY_MS);
    } finally {
      clearTimeout(timer);
      this.stop.signal.removeEventListener("abort", abort);
    }
  }
}
