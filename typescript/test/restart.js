// An agent that notes each call and waits for a file, and a reader that prints the stream of a case.

import { appendFileSync, existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { agent, Client, serve } from "casehive";

async function work({ until }) {
  appendFileSync("calls", `${until}\n`);
  while (!existsSync(until)) await setTimeout(20);
  return 7;
}

const serving = serve(agent("ada", work, { concurrency: 2 }));
const hive = new Client({ patienceMs: 60_000 });
for await (const { type } of hive.stream(await hive.start("main", { until: "late" }))) appendFileSync("story", `${type}\n`);
await serving;
