"""Uses the async half of the package, against the server of the project in the working folder."""

import asyncio
import threading
import time

import pydantic

import casehive

AT_ONCE = 500


class Tag(pydantic.BaseModel):
    name: str


async def main():
    hive, loop, full = casehive.AsyncClient(), asyncio.get_running_loop(), asyncio.Barrier(AT_ONCE)
    threads = []

    @casehive.agent("ada", concurrency=AT_ONCE)
    async def ada(input, task):
        assert asyncio.get_running_loop() is loop
        match input["do"]:
            case "meet":
                await full.wait()
                threads.append(threading.active_count())
            case "block":
                time.sleep(12)  # noqa: ASYNC251 - the lease must outlast a loop that is blocked
            case "write":
                task.write("Grü")
                task.write("ße")
                await seen.wait()
            case "tag":
                return [Tag(name="bug")]
            case "fail":
                raise KeyError("gone")
        return task.attempt

    seen, serving = asyncio.Event(), asyncio.create_task(casehive.serve_async(ada))
    cases = [await hive.start("main", {"do": "meet"}) for _ in range(AT_ONCE)]
    assert {(await hive.wait(case, to_end=True)).context["result"] for case in cases} == {1}
    assert max(threads) < 50, threads
    assert (await hive.run("main", {"do": "tag"})).context["result"] == [{"name": "bug"}]
    blocked = await hive.run("main", {"do": "block"})
    assert [it["outcome"] async for it in hive.attempts(blocked)] == ["completed"]

    text, written = "", await hive.start("main", {"do": "write"})
    async for item in hive.stream(written):
        text += item.get("text", "")
        if text == "Grüße":
            seen.set()
    assert item["type"] == "CASE_COMPLETED"

    failed = await hive.wait(await hive.start("main", {"do": "fail"}), to_end=True)
    assert "gone" in failed.reason and (await hive.why(failed))["bindings"]
    assert (await hive.retry(failed)).raw["retryOf"] == failed.id
    assert (await hive.rerun(written, "work"))["rerunOf"] == written.id
    asked = await hive.run("ask")
    assert (await hive.upgrade(asked)).status == "WAITING"
    assert (await hive.bulk("cancel", name="ask", dry_run=True))["matched"] == 1 and len(await hive.inbox()) == 1
    assert (await hive.bulk("cancel", name="ask"))["done"] == 1 and await hive.inbox() == []
    assert "rerunCase" in [it["action"] async for it in hive.audit()]
    assert len([it async for it in hive.cases(name="main")]) > AT_ONCE
    assert (await hive.publish("nothing", id="once"))["duplicate"] is False
    assert (await hive.publish("nothing", id="once"))["duplicate"] is True
    assert (await hive.spend(days=1))["cost"] == 0
    for status, call in [(404, hive.fire("none")), (413, hive.start("main", {"large": "x" * (12 << 20)}))]:
        try:
            raise AssertionError(await call)
        except casehive.Error as error:
            assert error.status == status, error
    assert casehive.attachment(__file__)["mediaType"] == "text/x-python"

    serving.cancel()
    await asyncio.wait([serving])
    assert serving.cancelled()


asyncio.run(main())
