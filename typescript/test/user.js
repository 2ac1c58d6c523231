// Uses the package as a program would, against the server of the project in the working folder.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { agent, Busy, Client, Decline, isText, Reply, readStream, serve } from "casehive";

const AT_ONCE = 500;

function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

const [hive, stop, rested] = [new Client(), new AbortController(), new Set()];
const [full, seen, hanging, cancelled] = [latch(), latch(), latch(), latch()];
let met = 0;

async function work(input, task) {
  if (input.do === "decline") throw new Decline("not mine");
  if (input.do === "throw") throw new RangeError("gone");
  if (input.do === "big") return 1n;
  if (input.do === "flood") return "x".repeat(12 << 20);
  if (input.do === "rest" && rested.size < rested.add(task.caseId).size) throw new Busy(0.1);
  if (input.do === "slow") await new Promise((done) => setTimeout(done, 12_000));
  if (input.do === "meet") {
    if (++met === AT_ONCE) full.open();
    await full.opened;
  }
  if (input.do === "write") {
    task.write("Grü");
    task.write("ße");
    await seen.opened;
  }
  if (input.do === "hang") {
    hanging.open();
    await once(task.signal, "abort").then(cancelled.open);
  }
  return new Reply({ output: task.attempt, cost: 0.5 });
}

const serving = serve(agent("ada", work, { concurrency: AT_ONCE }), { signal: stop.signal });
const ended = async (what) => hive.wait(await hive.start("main", { do: what }), { toEnd: true });

const cases = [];
while (cases.length < AT_ONCE) cases.push(await hive.start("main", { do: "meet" }));
for (const it of cases) assert.equal((await hive.wait(it, { toEnd: true })).context.result, 1);

const slow = ended("slow");
const { context, cost } = await ended("rest");
assert.deepEqual([context.result, cost], [1, 0.5]);

const hung = await hive.start("main", { do: "hang" }, { key: "once" });
assert.equal((await hive.start("main", { do: "hang" }, { key: "once" })).id, hung.id);
await hanging.opened;
await assert.rejects(hive.wait(hung, { signal: AbortSignal.timeout(200) }), { name: "TimeoutError" });
await hive.call("cancelCase", { id: hung.id });
await cancelled.opened;

const story = [];
for await (const item of hive.stream(await hive.start("main", { do: "write" }))) {
  story.push(item);
  const pieces = story.filter(isText).map((it) => it.text);
  if (pieces.join("") === "Grüße") seen.open();
}
assert.equal(story.at(-1).type, "CASE_COMPLETED");
const again = [];
for await (const item of readStream([...`: hello\n\nid: 1\ndata: ${JSON.stringify(story[0])}\n\n`])) again.push(item);
assert.deepEqual(again, [story[0]]);
assert.equal((await slow).context.result, 1);

const reasons = { decline: "declined: not mine", throw: "RangeError: gone", big: "BigInt", flood: "limits.request" };
for (const [what, reason] of Object.entries(reasons)) assert.match((await ended(what)).reason, new RegExp(reason));

const asked = await hive.run("ask");
const signalled = await hive.call("signalCase", { id: asked.id, path: "order.note", value: "é/ü", wait: "5s" });
assert.deepEqual(signalled.context, { order: { note: "é/ü" } });
await hive.resolve((await hive.inbox(asked))[0], "APPROVED");
assert.equal((await hive.wait(asked)).status, "COMPLETED");

let listed = 0;
for await (const _ of hive.list("listCases", { name: "main" })) listed++;
assert.equal(listed, AT_ONCE + 8);
await assert.rejects(hive.start("mian"), { name: "Refusal", status: 404 });
await assert.rejects(hive.call("listCases", { nmae: "main" }), /takes no nmae/);
await assert.rejects(hive.call("listCase", {}), /no operation listCase/);
await assert.rejects(serve(agent("eve", Math.abs)), { status: 404 });
await assert.rejects(new Client({ token: "wrong" }).call("getHealth", {}), { status: 401 });

const proxy = createServer((_, response) => response.writeHead(520).end("<h1>Oops</h1>")).listen(0, "127.0.0.1");
await once(proxy, "listening");
const behind = new Client({ url: `http://127.0.0.1:${proxy.address().port}` });
await assert.rejects(behind.call("heartbeat", { token: "any" }), { name: "Unreachable", status: 520 });
proxy.close();

stop.abort();
await serving;
