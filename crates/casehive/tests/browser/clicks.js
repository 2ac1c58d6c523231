// A click does what the user chose, and does it once.
import assert from "node:assert/strict";
import { apply, eventually, get, post, start, stories, user } from "./browser.js";
import { asking, ECHO, FORM, WORK } from "./projects.js";

await stories({
  async an_answered_entry_stays_in_its_place({ page, open, button, sees }) {
    await apply("", { main: asking() });
    const ids = [];
    for (const title of ["First", "Second", "Third"]) ids.push(await start({ title }));
    await open("/inbox");
    await button("Approve").dblclick({ delay: 150 });
    await sees("Approved, by you");
    assert.equal((await get("/inbox")).items.length, 2);

    const second = button("Approve", page.locator("article", { hasText: "Second" }));
    await second.hover();
    const place = await second.boundingBox();
    await post(`/inbox/${ids[1]}/resolve`, { outcome: "REJECTED" });
    await sees("Rejected, by operator");
    assert.deepEqual(await second.boundingBox(), place);
    await page.mouse.click(place.x + 5, place.y + 5);
    assert.equal((await get("/inbox")).items[0].title, "Third");
  },

  async an_entry_that_has_changed_is_not_answered_unread({ open, press, sees, text }) {
    await apply("", { main: asking() });
    const id = await start({ title: "Pay 10" });
    await open("/inbox");
    await post(`/cases/${id}/signals`, { path: "title", value: "Pay 9000" });
    await sees("This has changed");
    assert.doesNotMatch(await text(), /9000/);
    await press("Approve");
    await sees("has changed since it was shown", "#notice");
    await press("This has changed. Show the latest");
    await sees("Pay 9000");
    await press("Approve");
    await sees("Approved, by you");
  },

  async a_case_starts_once({ page, open, button, press, sees }) {
    await apply("", { main: FORM });
    await open("/start");
    await page.getByLabel("Customer's name").fill("Acme");
    await page.route("**/api/v1/cases", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await press("Start");
    await sees("did not answer", "#notice");
    await button("Start").dblclick();
    await page.waitForURL(/cases\/\w+/);
    assert.equal((await get("/cases")).items.length, 1);

    await page.getByLabel("Path").fill("note");
    await page.getByLabel("Value").fill("12e3");
    await page.route("**/signals", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await press("Signal");
    await sees("did not answer", "#notice");
    await press("Signal");
    await sees("is written", "#notice");
    const signals = (await get(`${new URL(page.url()).pathname}/events`)).items.filter(({ type }) => type === "SIGNAL_RECEIVED");
    assert.deepEqual(
      signals.map(({ value }) => value),
      ["12e3"],
    );
  },

  async a_second_click_does_not_resume({ page, open, button, sees }) {
    await apply(ECHO, { main: WORK });
    const id = await start({ hold: true });
    for (const [path, name, state] of [
      [`/cases/${id}`, "Suspend", "Suspended"],
      ["/agents/ada", "Pause", "Paused"],
    ]) {
      await open(path);
      const { x, y } = await button(name).boundingBox();
      await page.mouse.click(x + 30, y + 10);
      await sees(state);
      await page.mouse.click(x + 30, y + 10);
      await page.reload();
      await sees(state);
    }
    assert.deepEqual((await get("/audit?action=resumeCase")).items, []);
  },

  async a_tab_keeps_its_tenant(first) {
    const acme = { "casehive-tenant": "acme" };
    await apply("", { main: FORM });
    await apply("", { main: FORM }, acme);
    await first.open("/start");
    const second = user(await first.page.context().newPage());
    for (const [tenant, shown] of [
      ["acm", "there is no tenant"],
      ["acme", "Needs you"],
    ]) {
      await second.open("/");
      await second.page.locator("header summary").click();
      await second.page.getByLabel("Tenant").fill(tenant);
      await second.press("Switch");
      await second.sees(shown);
    }
    await second.page.getByRole("link", { name: "Cases" }).click();
    await second.follow("Start a case");
    for (const [{ page, press }, name] of [
      [first, "Home"],
      [second, "Away"],
    ]) {
      await page.bringToFront();
      await page.getByLabel("Customer's name").fill(name);
      await press("Start");
      await page.waitForURL(/cases\/\w+/);
    }
    await second.sees("Away");
    const customers = async (headers) => (await get("/cases", headers)).items.map(({ fields }) => fields.customer);
    assert.deepEqual([await customers(), await customers(acme)], [["Home"], ["Away"]]);
  },

  async what_is_typed_or_chosen_outlasts_an_update({ page, open, follow, press, sees }) {
    await apply("", { main: FORM, other: FORM });
    await open("/start");
    await follow("other");
    await page.getByLabel("Customer's name").pressSequentially("Ac");
    await apply("", { first: FORM, main: FORM, other: FORM.replace("total:", "city: {type: string}, total:") });
    await sees("City");
    await page.keyboard.type("me");
    await press("Start");
    await sees("Acme", ".data");
    await sees("other", "h1");

    await open("/cases");
    await page.getByLabel("Definition").selectOption("main");
    const row = page.locator("tbody a").first();
    await row.hover();
    const before = [await row.innerText(), await row.boundingBox()];
    await apply("", { aaa: FORM, main: FORM });
    await start({ customer: "Later" });
    await sees("Held", "header");
    assert.deepEqual([await row.innerText(), await row.boundingBox()], before);
    await page.mouse.move(0, 0);
    await eventually(async () => (await page.locator("tbody tr").count()) === 2);
    assert.equal(await page.getByLabel("Definition").inputValue(), "main");
  },

  async a_control_stays_under_the_pointer_while_the_page_above_it_changes({ open, button, sees }) {
    await apply(ECHO, { main: WORK });
    const id = await start({ hold: true });
    await open(`/cases/${id}`);
    await button("Signal").hover();
    const { x, y } = await button("Signal").boundingBox();
    for (const path of ["one", "two", "three"]) await post(`/cases/${id}/signals`, { path, value: path });
    await sees("three", ".data");
    const after = await button("Signal").boundingBox();
    assert.ok(Math.abs(after.x - x) <= 1 && Math.abs(after.y - y) <= 1, JSON.stringify([x, y, after]));
  },
});
