// The main paths, as each of the four who work in the pages takes them. Users' text is markup throughout.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { apply, get, MARKUP, post, start, stories } from "./browser.js";
import { asking, ECHO, EVOLVING, model, WORK } from "./projects.js";

/** A model that writes its first words, and the rest when it is told to. */
async function slowModel() {
  let finish;
  const told = new Promise((resolve) => {
    finish = resolve;
  });
  const chunk = (delta, finish_reason) => `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
  const server = createServer(async (_, response) => {
    response.setHeader("content-type", "text/event-stream").write(chunk({ content: `Hello ${MARKUP}` }));
    await told;
    response.end(`${chunk({ content: " there" }, "stop")}data: [DONE]\n\n`);
  }).unref();
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  return { url: `http://127.0.0.1:${server.address().port}`, finish };
}

await stories({
  async the_approver_needs_only_the_keyboard({ page, open, sees, signIn }) {
    await apply("", { main: asking("resultSchema: {required: [limit], properties: {limit: {type: integer}}}") });
    const ids = [await start({ title: MARKUP, [MARKUP]: MARKUP }), await start({ title: "Second" })];
    await signIn((await post("/tokens", { name: "sam", role: "write" })).token);
    await open("/inbox");
    await sees(MARKUP, "h2");
    for (const key of ["j", "a", "5", "Enter", "Escape", "a"]) await page.keyboard.press(key);
    await sees("Approved, by you");
    for (const key of ["j", "r"]) await page.keyboard.press(key);
    await sees("Nothing waits for you");
    assert.equal((await get(`/cases/${ids[0]}`)).context.limit, 5);
    await open(`/cases/${ids[1]}`);
    await sees("Rejected, by sam", ".callout.bad");
  },

  async the_operator_steers_cases_triggers_and_agents({ page, open, press, sees, follow }) {
    await apply(`${ECHO}\ntriggers: [{name: nightly, schedule: {every: 24h}, start: main}]\nquotas: [{name: api, rate: 5/1s}]`, {
      main: WORK,
    });
    await open("/start");
    await page.getByLabel("Context").fill("{oops");
    await press("Start");
    await sees("This is not JSON");
    await page.getByLabel("Context").fill(JSON.stringify({ hold: true, fail: MARKUP }));
    await press("Start");
    await sees("Waiting", "h1");
    await page.getByLabel("Path").fill("hold");
    await page.getByLabel("Value").fill("false");
    await press("Signal");
    await sees(MARKUP, ".timeline");
    await press("Retry");
    await sees("retry of");
    await open(`/cases/${await start({ hold: true })}`);
    await press("Cancel");
    await sees("Cancelled", "h1");
    await follow("Audit");
    await sees("Cancel case", "tbody");
    await open("/intake");
    await sees("5/1s");
    await page.getByText("Fire it now").click();
    await press("Fire nightly");
    await sees("Completed", "h1");
  },

  async the_builder_reads_a_conversation_corrects_it_and_reruns({ page, open, press, sees, follow }) {
    const { url, finish } = await slowModel();
    const chat = (more = "") => `spec:\n  bindings: [{name: reply, when: .go, capability: work}]\n  doneWhen: .text != null${more}`;
    await apply(model("Be kind", url, "stream: true,"), { main: chat() });
    const id = await start({ big: `${"x".repeat(70_000)} the end` });
    await apply(model("Be kind", url, "stream: true,"), { main: chat("\n  sla: 1h") });
    await open(`/cases/${id}`);
    await press("Upgrade to revision 3");
    await sees("upgraded to revision 3", ".timeline");
    await post(`/cases/${id}/signals`, { path: "go", value: true });
    await sees(`Hello ${MARKUP}`, ".timeline");
    finish();
    await sees("Completed", "h1");
    await follow("See the whole");
    await sees("the end", "pre");
    await open(`/cases/${id}`);
    await follow("reply");
    await sees("Be kind", ".talk");
    await sees(`Hello ${MARKUP} there`, ".talk");
    await page.getByText("Correct it").click();
    await press("Save the correction");
    await sees("Change the answer", "#notice");
    await page.getByLabel("Text").fill("Hello");
    await press("Save the correction");
    await sees("with a correction");
    assert.deepEqual((await get(`/cases/${id}`)).scores[0].expected, { text: "Hello" });
    await page.reload();
    await page.getByText("Correct it").click();
    assert.equal(await page.getByLabel("Text").inputValue(), "Hello");
    await page.getByLabel("Text").fill("");
    await press("Save the correction");
    await sees("Corrected", "#notice");
    assert.deepEqual((await get(`/cases/${id}`)).scores[0].expected, { text: "" });
    await open(`/cases/${id}`);
    await press("Rerun from here");
    await sees("rerun of");
  },

  async the_builder_undoes_a_cases_work({ open, press, sees }) {
    const booking = "spec:\n  bindings: [{name: book, capability: work, undo: work}]\n  doneWhen: .never";
    await apply(ECHO, { main: booking });
    await open(`/cases/${await start({})}`);
    await press("Cancel and undo");
    await sees("It began to undo its work");
    await sees("Cancelled", "h1");
  },

  async the_owner_follows_quality_cost_and_an_improvement({ open, press, sees, follow, text }) {
    await apply(EVOLVING.replace("capabilities", "cost: 0.25, capabilities"), { main: WORK });
    for (const verdict of ["Right", "Wrong"]) {
      await open(`/cases/${await start({})}`);
      await press(verdict);
      await sees("The whole case");
    }
    await open("/results");
    assert.match(await text(".figures"), /Quality\s+0\.50.*Cost\s+0\.5\s/s);
    await post("/evolution/concerns", { category: "timeout", target: "agents/ada", detail: MARKUP });
    await open("/evolution");
    await press("Tick now");
    await follow("imp-1");
    await sees(MARKUP);
    await follow("Answer in the inbox");
    await sees("2m", "ins");
    await press("Approve");
    await sees("Approved, by you");
    await follow("Its evidence");
    await press("Revert");
    await sees("Reverted", "h1");
  },
});
