// A page can be read, and leads somewhere.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { apply, eventually, get, link, post, start, stories, user } from "./browser.js";
import { asking, ECHO, FORM, model, WORK } from "./projects.js";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const longName = (index) => `customer-support-ticket-classifier-for-the-northern-region-number-${String(index).padStart(2, "0")}`;

const SCHEMA = `resultSchema: {required: [amount, reason], properties: {
  amount: {type: number, minimum: 1}, reason: {type: string, minLength: 3}, urgent: {type: boolean},
  tags: {type: array, items: {type: string}}, kinds: {type: array, items: {enum: [a, b]}},
  payee: {properties: {iban: {type: string}}}, lines: {type: array, items: {properties: {sku: {type: string}}}}}}`;

await stories({
  async an_answer_is_given_in_labelled_fields({ page, open, press, sees, text }) {
    await apply("", { main: asking(SCHEMA) });
    const id = await start({ title: "First", orderLines: [{ sku: "A-1", count: 2 }], isPaid: false });
    await start({ title: "Second" });
    await open("/inbox");
    const [first, second] = ["First", "Second"].map((hasText) => page.locator("article", { hasText }));
    assert.match(await text(".data"), /Order lines\s+Sku\s+Count\s+A-1\s+2\s+Is paid\s+No/);
    assert.doesNotMatch(await text(), /JSON|[{}]/);
    await press("Reject", second);
    await sees("Rejected, by you");

    await first.getByLabel("Amount").fill("0");
    await press("Approve", first);
    assert.equal(await first.locator("[aria-invalid]").count(), 2);
    await first.getByLabel("Amount").fill("12.50");
    await first.getByLabel("Reason").fill("ok");
    await press("Approve", first);
    await sees("shorter than 3", "[data-pointer='/reason']");
    await first.getByLabel("Reason").fill("007");
    await first.getByLabel("Urgent").selectOption("Yes");
    await first.getByLabel("Tags").fill("x\n\ny");
    await first.getByLabel("b", { exact: true }).check();
    await first.getByLabel("Iban").fill("DE89");
    await first.getByLabel("Sku").nth(1).fill("B-2");
    await press("Approve", first);
    await sees("Approved, by you");
    const { amount, reason, urgent, tags, kinds, payee, lines } = (await get(`/cases/${id}`)).context;
    assert.deepEqual(
      [amount, reason, urgent, tags, kinds, payee, lines],
      [12.5, "007", true, ["x", "y"], ["b"], { iban: "DE89" }, [{ sku: "B-2" }]],
    );
  },

  async a_customer_is_found_and_all_that_match_are_retried({ page, open, press, sees, follow, text }) {
    await apply(ECHO, { main: WORK });
    const cause = `${"and then ".repeat(25)}the card was refused`;
    for (let index = 0; index < 30; index++) await start({ customer: index % 10 ? `Other ${index}` : "Acme", fail: cause });
    await open("/cases");
    await page.keyboard.press("/");
    await page.keyboard.type("acm\n");
    await page.waitForURL(/q=acm/);
    assert.equal(await page.locator("tbody tr").count(), 3);
    assert.match(await text("tbody tr"), /customer Acme.*the card was refused/s);
    await press("Retry…");
    await sees("Nothing has changed");
    assert.equal((await get("/cases")).items.length, 30);
    await press("Retry 3 cases");
    await sees("It is done");
    await follow("Back to the cases");
    await eventually(async () => (await page.getByText("Retried").count()) === 3);
    await open(`/cases/${(await get("/cases")).items[0].id.toUpperCase()}`);
    await sees("retry of");
  },

  async every_blame_leads_to_its_cases({ page, open, follow }) {
    const agents = `${ECHO.slice(0, -1)}, {name: bo, capabilities: [rest], do: [{it: {set: '\${ error("no") }'}}]}]`;
    await apply(agents, { main: WORK, other: WORK.replace("capability: work", "capability: rest") });
    for (const [context, name] of [[{}], [{ fail: "x" }], [{ fail: "x" }], [{}, "other"]]) await start(context, name);
    await post(`/cases/${await start({})}/feedback`, { score: 0 });
    const leads = [
      ["/", "ada failed 2×", 2],
      ["/", "bo failed 1×", 1],
      ["/", "ada was scored wrong", 1],
      ["/", /^Stability$/, 3],
      ["/agents/bo", /^1$/, 1],
      ["/agents/ada", /^2$/, 4],
    ];
    for (const [path, name, count] of leads) {
      await open(path);
      await follow(name);
      await page.waitForURL(/cases\?/);
      assert.equal(await page.locator("tbody tr").count(), count, `${name}`);
    }
  },

  async a_channel_shows_its_newest_message_whole({ page, open, follow, sees }) {
    await apply(`${ECHO}\ngroups: [{name: crew, topology: mesh, members: [ada]}]`, {});
    const channel = (await get("/groups/crew")).channels.find(({ kind }) => kind !== "federation").id;
    const body = (index) => `${"word ".repeat(100)}number ${index}.`;
    for (let index = 0; index < 60; index++) await post(`/channels/${encodeURIComponent(channel)}/messages`, { body: body(index) });
    await post("/groups/crew/topology", { topology: "swarm" });
    await open("/society");
    await follow(channel);
    assert.ok((await page.getByText(body(59)).boundingBox()).y < 400);
    await follow("Earlier messages");
    await sees("number 0.");
  },

  async fifty_agents_with_long_names_are_told_apart({ page, open, text }) {
    const agents = times(50, (index) => `{name: ${longName(index)}, capabilities: [work], do: [{it: {set: {echo: 1}}}]}`);
    await apply(`agents: [${agents}]\ngroups: [{name: crew, topology: mesh, members: [${times(13, longName)}]}]`, { main: WORK });
    await Promise.all(times(30, () => start({})));
    await post(`/agents/${longName(42)}/pause`);
    await open("/agents");
    assert.equal(await text("tbody th"), longName(42));
    const colours = await page.locator("figcaption i").evaluateAll((all) => all.map((it) => it.className));
    assert.ok(colours.length > 1 && new Set(colours).size === colours.length);
    await page.getByLabel("Name or capability").fill("number-07");
    await page.keyboard.press("Enter");
    await eventually(async () => (await page.locator("tbody tr").count()) === 1);
    await open(`/agents/${longName(49)}`);
    assert.equal(await page.locator("figcaption", { hasText: "others" }).locator("span").first().textContent(), longName(49));
    await open(`/cases/${await start({})}/attempts/1`);
    const named = await page.locator('main a[href^="/agents/"]').allTextContents();
    assert.equal(named[1], named[0], "the chosen agent leads its rivals");
    await open("/society");
    assert.deepEqual(
      await page.locator("svg.group text").allTextContents(),
      times(13, (index) => `${index + 1}`),
    );
  },

  async nothing_lies_off_a_phones_screen({ page, open }) {
    const outcome = "NEEDS_MORE_INFORMATION_FROM_THE_CUSTOMERS_OWN_ACCOUNT_MANAGER_BEFORE_ANY_DECISION";
    await apply(ECHO.replace("ada", longName(0)), { main: WORK, ask: asking().replace("REJECTED", outcome) });
    const asked = await start({ title: "Pay?", lines: [{ sku: "x".repeat(80), count: 1 }] }, "ask");
    await post(`/inbox/${await start({ title: "Done" }, "ask")}/resolve`, { outcome });
    await page.setViewportSize({ width: 390, height: 800 });
    for (const path of [`/cases/${await start({ fail: "x" })}`, `/cases/${asked}`, "/", "/cases", "/agents", "/audit", "/inbox"]) {
      await open(path);
      const beyond = (all) => all.filter((it) => it.getBoundingClientRect().right > innerWidth).map((it) => it.outerHTML);
      assert.deepEqual(await page.locator("main :is(td, th, button, .badge, a)").evaluateAll(beyond), [], path);
    }
    await page.getByRole("button", { name: /^Needs more information from/ }).waitFor();
  },

  async a_proposal_shows_its_changed_words_and_the_cases_behind_it({ page, open, button, follow, text }) {
    const prompt = (word) => `${"You sort tickets with care. ".repeat(30)}Be ${word} in your answer.`;
    const agents = `${model(prompt("long")).replace("[work]", "[sort]").slice(0, -1)}, {name: bo, capabilities: [work], do: [{it: {set: {echo: 1}}}]}]`;
    await apply(`${agents}\nevolution: {enabled: true, sources: [operator], consensus: 1}`, { main: WORK });
    await start({});
    await post("/evolution/concerns", { category: "timeout", target: "agents/ada", detail: "it is `slow`" });
    await post("/evolution/tick");
    await post("/improvements", { target: "agents/ada", patch: { agent: { systemPrompt: prompt("brief") } } });
    await open("/evolution/imp-2");
    assert.deepEqual([await text("del"), await text("ins")], ["long", "brief"]);
    assert.ok((await text(".edit")).length < 300);
    await open("/evolution/imp-1");
    assert.doesNotMatch(await text(), /`|Revert/);
    await button("Withdraw").waitFor();
    await follow("The cases behind it");
    await page.waitForURL(/cases\?agent=ada/);
  },

  async a_link_on_another_site_opens_its_page({ page: first }) {
    const acme = { "casehive-tenant": "acme" };
    await apply("", { main: asking() }, acme);
    const { id } = await post("/cases", { name: "main", context: { title: "Pay Bo?" } }, acme);
    const links = `<a href="${link.origin}/inbox?caseId=${id}&tenant=acme">Open</a> <a href="${link}">Enter</a>`;
    const chat = createServer((_, response) => response.setHeader("content-type", "text/html").end(links)).unref();
    await new Promise((listening) => chat.listen(0, "127.0.0.2", listening));
    const { page, sees } = user(await first.context().newPage());
    for (const [name, isSignedIn, shown] of [
      ["Open", false, "Pay Bo?"],
      ["Open", true, "Pay Bo?"],
      ["Enter", false, "Needs you"],
    ]) {
      if (!isSignedIn) await page.context().clearCookies();
      await page.goto(`http://127.0.0.2:${chat.address().port}/`);
      await page.getByText(name).click();
      if (name === "Open" && !isSignedIn) {
        await page.getByLabel("Token").fill(link.searchParams.get("token"));
        await page.keyboard.press("Enter");
      }
      await sees(shown);
    }
  },

  async a_session_is_its_own_thing_and_signing_out_ends_it({ page, open, press, sees }, otherLink) {
    const token = link.searchParams.get("token");
    const [cookie] = await page.context().cookies();
    assert.ok(!cookie.value.includes(token));
    await page.goto(otherLink);
    await open("/");
    await page.locator("header summary").click();
    await press("Sign out");
    await sees("Sign in");
    const reused = await fetch(`${link.origin}/api/v1/session`, { headers: { cookie: `${cookie.name}=${cookie.value}` } });
    assert.equal(reused.status, 401);
    page.on("request", (request) => assert.ok(!request.url().includes(token)));
    await page.getByLabel("Token").fill(token);
    await press("Sign in");
    await sees("Needs you");
    await page.goto(new URL(otherLink).origin);
    await sees("Needs you");
  },

  async definitions_of_one_name_are_told_apart({ page, open, follow, press, sees }) {
    const invoice = (namespace) => `name: invoice\nnamespace: ${namespace}\ntitle: Invoices in ${namespace}\n${FORM}`;
    await apply("", { eu: invoice("eu"), us: invoice("us") });
    await post("/cases", { name: "invoice", namespace: "eu", context: { customer: "Bo" } });
    await open("/start");
    await sees("Invoices in eu");
    await follow("us/invoice");
    await page.getByLabel("Customer's name").fill("Acme");
    await press("Start");
    await sees("us/invoice", "h1");
    await open("/cases?namespace=us");
    assert.equal(await page.locator("tbody tr").count(), 1);
  },
});
