// A function as an agent: what it is given, and how it may end.

import type { Briefing, Operations, TaskFacts } from "./api.js";

export interface Task extends TaskFacts {
  /** The agent's group and colleagues, if it has any. */
  society: Briefing;
  /** Aborted when the result is no longer wanted. Pass it on to `fetch` or a model's SDK. */
  signal: AbortSignal;
  /** Adds to the text that the case's stream shows. What cannot be delivered is dropped. */
  write(text: string): void;
}

export type Answer = Omit<Operations["replyToAttempt"]["input"], "token">;

export interface Agent {
  name: string;
  concurrency: number;
  work(input: unknown, task: Task): unknown;
}

/**
 * Makes a function do the tasks of an agent that casehive.yaml declares with no body. The function gets the task's input, and
 * returns its output. What it throws fails the attempt, unless that is `Decline`, `Busy` or `Unknown`.
 */
export function agent<Input = Record<string, unknown>>(
  name: string,
  work: (input: Input, task: Task) => unknown,
  { concurrency = 1 }: { concurrency?: number } = {},
): Agent {
  if (typeof name !== "string" || typeof work !== "function" || !(Number.isInteger(concurrency) && concurrency >= 1)) {
    throw new TypeError('write agent("name", function), with a concurrency of at least 1');
  }
  return { name, concurrency, work };
}

/** Return this to give more than an output, such as `new Reply({ output: answer, cost: 0.02 })`. */
export class Reply {
  constructor(readonly fields: Answer) {}
}

/** Throw this to pass the task to another agent. */
export class Decline extends Error {}

/** Throw this if the work may or may not have been done. The task keeps its key, and follows `onUnknown`. */
export class Unknown extends Error {}

/** Throw this to be left alone for some seconds. It costs the task no attempt. */
export class Busy extends Error {
  constructor(readonly seconds = 1) {
    super(`busy for ${seconds} s`);
  }
}
