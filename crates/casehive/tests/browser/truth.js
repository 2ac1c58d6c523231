// A page says what is so.
import assert from "node:assert/strict";
import { apply, eventually, get, post, start, stories } from "./browser.js";
import { asking, ECHO, EVOLVING, WORK } from "./projects.js";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

async function failMany(count) {
  for (let index = 0; index < count; index++) await start({ fail: "down" });
}

/** A patch that every case can tell from the files. */
async function keepAPatch() {
  const patch = { do: [{ it: { set: { echo: "better" } } }] };
  const { id } = await post("/improvements", { target: "agents/ada", patch, trial: { share: 0.5, metric: '.context.echo == "better"' } });
  await eventually(async () => (await start({})) && (await get(`/improvements/${id}`)).status === "KEPT");
  return id;
}

await stories({
  async the_timeline_has_the_whole_case({ open, follow, page, text }) {
    const wide = `spec:
  capabilities: [{name: work, inputProjection: '$item // {fail: "the last step broke"}', outputProjection: '{done: true}'}]
  bindings:
    - {name: each, forEach: '[range(120) | {}]', capability: work}
    - {name: last, when: .done, capability: work, outcomePolicy: {maxRerouteAttempts: 1}}
  doneWhen: .never`;
    await apply(ECHO, { main: wide });
    await open(`/cases/${await start({})}`);
    assert.match(await text(".timeline"), /120 completed.*Failed.*the last step broke/s);
    assert.doesNotMatch(await text(".timeline"), /running/i);
    await follow("all 120");
    await eventually(async () => (await page.locator(".timeline li").count()) === 120);
  },

  async a_change_that_the_files_hold_cannot_be_reverted({ open, button, press, sees }) {
    await apply(ECHO, { main: WORK });
    await open(`/evolution/${await keepAPatch()}`);
    await button("Revert").waitFor();
    await apply("agents: [{name: ada, capabilities: [work], do: [{it: {set: {echo: better}}}]}]", { main: WORK });
    await post("/evolution/tick");
    await sees("The files now hold these keys");
    await sees("better", ".edit");
    assert.equal(await button("Revert").count(), 0);
    await assert.rejects(post("/improvements/imp-1/revert"), /the files now hold/);
    await open("/evolution");
    await press("Tick now");
    await sees("It has ticked", "#notice");
  },

  async health_moves_in_steps({ page, open, sees }) {
    await apply(ECHO, { main: WORK });
    await start({});
    await post("/evolution/tick");
    await failMany(5);
    await post("/evolution/tick");
    await open("/?window=1h");
    await sees("Health over the last 1h");
    const points = (await page.locator("polyline").first().getAttribute("points"))
      .trim()
      .split(" ")
      .map((it) => it.split(","));
    assert.ok(new Set(points.map(([, y]) => y)).size > 1);
    assert.ok(points.slice(1).every(([x, y], index) => x === points[index][0] || y === points[index][1]));
    await new Promise((later) => setTimeout(later, 1100));
    await open("/?window=1s");
    await page.locator("polyline").first().waitFor({ state: "attached" });
  },

  async all_that_needs_you_is_listed({ open, text }) {
    const agent = (index) =>
      `{name: agent-${index}, capabilities: [${index < 4 ? "rest" : "work"}], do: [{it: {set: '\${ error("down") }'}}]}`;
    await apply(`agents: [${times(10, agent)}]\nevolution: {enabled: true}`, { main: WORK.replace("Attempts: 1", "Attempts: 6") });
    for (let index = 0; index < 4; index++) await post(`/agents/agent-${index}/pause`);
    await failMany(40);
    await post("/evolution/tick");
    await open("/");
    const needs = await text(".list");
    assert.deepEqual(
      [/Paused/g, /Degraded/g, /breaker/g].map((word) => needs.match(word)?.length),
      [4, 6, 1],
    );
  },

  async each_capability_and_each_worker_has_its_own_counts({ open, page }) {
    const agents = `agents: [{name: ada, capabilities: [translate, summarise], do: [{it: {set: '\${ if .fail then error("no") else {echo: 1} end }'}}]}]`;
    const helped = `${WORK}\n  workers: [{name: helper, capabilities: [work], do: [{it: {set: {echo: 1}}}]}]`;
    await apply(agents, {
      t: WORK.replace("capability: work", "capability: translate"),
      s: WORK.replace("capability: work", "capability: summarise"),
      a: helped,
      b: helped,
    });
    for (const [name, fail] of [["t", true], ["s"], ["s"], ["a"], ["a"], ["a"], ["b"]]) await start({ fail }, name);
    await open("/agents");
    const counts = (name) => page.locator("tr", { hasText: name }).locator("[data-label=Completed], [data-label=Setbacks]").allInnerTexts();
    assert.deepEqual(await Promise.all(["translate", "summarise", "default/a@1", "default/b@1"].map(counts)), [
      ["0", "1"],
      ["2", "0"],
      ["3", "0"],
      ["1", "0"],
    ]);
    const steps = (await get("/traffic")).steps.map(({ agents }) => agents["default/a@1/helper"]?.capabilities.work ?? 0);
    assert.equal(
      steps.reduce((sum, it) => sum + it),
      3,
    );
  },

  async overriding_the_breaker_is_said_first({ open, press, sees, dialogs }) {
    await apply(EVOLVING, { main: WORK });
    await post("/evolution/concerns", { category: "timeout", target: "agents/ada" });
    await post("/evolution/tick");
    await failMany(40);
    await post("/evolution/tick");
    await open("/inbox");
    await sees("Approving this overrides it");
    await press("Approve");
    await sees("Approved, by you");
    assert.match(dialogs[0], /breaker is open/);
  },

  async totals_agree_with_the_rows({ open, page, follow }) {
    await apply(ECHO, { main: WORK });
    await post(`/improvements/${await keepAPatch()}/revert`);
    await post("/improvements", { target: "agents/ada", patch: { timeout: "2m" } });
    await open("/evolution");
    const figure = (name) => page.locator(".figure", { hasText: name }).locator("strong").innerText();
    assert.deepEqual(await Promise.all(["On trial", "Kept", "Reverted"].map(figure)), ["1", "0", "1"]);
    await follow("1");
    await page.waitForURL(/status=TRIAL/);
    assert.equal(await page.locator("tr[id^=imp]").count(), 1);
  },

  async the_rest_of_a_long_inbox_comes_as_it_is_answered({ open, page, sees, text }) {
    await apply("", { main: asking() });
    for (let index = 0; index < 23; index++) await start({ title: `Claim ${index}` });
    await open("/inbox");
    for (let index = 0; index < 20; index++) {
      await page.keyboard.press("j");
      await page.keyboard.press("a");
      await page.locator("[data-closed]").nth(index).waitFor();
    }
    await sees("Claim 22");
    await sees("3 for you");
    assert.doesNotMatch(await text(), /Nothing waits/);
  },

  async an_inbox_has_only_what_its_reader_may_answer_by_priority({ open, page, signIn, text }) {
    await apply("", {
      main: asking("candidateGroups: [sales]"),
      hot: asking("candidateGroups: [sales], priority: HIGH"),
      money: asking("candidateGroups: [finance]"),
    });
    for (const name of ["money", "main", "hot"]) await start({ title: `Of ${name}` }, name);
    await signIn((await post("/tokens", { name: "sam", role: "write", groups: ["sales"] })).token);
    await open("/inbox");
    assert.deepEqual(await page.locator("article h2").allInnerTexts(), ["Of hot Priority high", "Of main"]);
    assert.equal(await text(".count"), "2");
    await open("/inbox?show=all");
    assert.deepEqual([await page.locator("article").count(), await page.locator("article form").count()], [3, 2]);
  },

  async a_case_shows_what_happened_behind_its_back({ open, sees, text }) {
    await apply("agents: [{name: ada, capabilities: [work]}]", { main: WORK });
    const id = await start({ hold: true });
    await open(`/cases/${id}/context?seq=1`);
    const polling = post("/agents/ada/poll?wait=30s");
    await post(`/cases/${id}/signals`, { path: "hold", value: false });
    await sees("it has changed since");
    const task = await polling;
    await post(`/cases/${id}/suspend`);
    await post(`/attempts/${task.token}/reply`, { output: { echo: 1 } });
    await open(`/cases/${id}`);
    assert.match(await text(".timeline"), /A signal wrote.*Completed/s);
    assert.doesNotMatch(await text(), /Working/);
  },

  async downtime_is_not_an_attempts_own({ open, sees }, id) {
    await open(`/cases/${id}`);
    await sees("passed with no server");
    assert.ok((await get(`/cases/${id}/attempts`)).items[0].durationMs < 3000);
  },

  async a_topology_that_would_break_cases_is_warned_of({ open, page, press, sees, dialogs }) {
    await open("/society");
    const group = page.locator("section", { hasText: "investigators" });
    await press("Swarm", group);
    await sees("changed because the operator asked for it");
    assert.match(dialogs[0], /may then fault: only lead offers investigate/);
    await press("Mesh", page.locator("section", { hasText: "raters" }));
    await eventually(() => dialogs.length === 2);
    assert.doesNotMatch(dialogs[1], /fault/);
  },

  async a_shift_that_ran_out_while_the_server_was_stopped_starts_again({ open, page }) {
    await open("/cases");
    await eventually(async () => (await page.locator("tbody tr").count()) === 2);
  },
});
