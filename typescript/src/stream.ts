// Reading a case's stream.

import type { Event } from "./api.js";

interface Writer {
  binding: string;
  /** Its place in a `forEach`, or among a group's tasks. */
  item?: number;
  /** If it is a call of a tool, its place among those of its firing. */
  call?: number;
  attempt: number;
  agent: string;
}

/** A piece of an attempt's text. With `first`, it takes the place of what came before. */
export interface TextDelta extends Writer {
  type: "TEXT_DELTA";
  text: string;
  first?: boolean;
}

/** The attempt's text so far is of no use. */
export interface TextAbandoned extends Writer {
  type: "TEXT_ABANDONED";
}

export type StreamItem = Event | TextDelta | TextAbandoned;

export function isEvent(item: StreamItem): item is Event {
  return "seq" in item;
}

export function isText(item: StreamItem): item is TextDelta {
  return item.type === "TEXT_DELTA";
}

/** The items of a stream of server-sent events, however its text is cut. casehive sends each on one line. */
export async function* readStream(pieces: AsyncIterable<string>): AsyncGenerator<StreamItem> {
  let rest = "";
  for await (const piece of pieces) {
    const lines = (rest + piece).split("\n");
    rest = lines.pop() ?? "";
    yield* lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice("data:".length)));
  }
}
