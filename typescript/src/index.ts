export { type Agent, agent, Busy, Decline, Reply, type Task, Unknown } from "./agent.js";
export type * as Api from "./api.js";
export type { Case, InboxEntry } from "./api.js";
export { Client, type ClientOptions, hasEnded, type Input, type Output } from "./client.js";
export { Refusal, Unreachable } from "./errors.js";
export { type ServeOptions, serve } from "./serve.js";
export type { CallOptions } from "./server.js";
export { isEvent, isText, readStream, type StreamItem, type TextAbandoned, type TextDelta } from "./stream.js";
