"""Uses the package as a program would, against the server of the project in the working folder."""

import asyncio
import threading

import casehive

client, stop, rested, cancelled = casehive.Client(), threading.Event(), set(), threading.Event()
seen = threading.Event()


@casehive.agent("ada", concurrency=2)
def ada(input, task):
    match input.get("do"):
        case "decline":
            raise casehive.Decline("not mine")
        case "raise":
            raise KeyError("gone")
        case "exit":
            raise SystemExit(2)
        case "exit later":
            return leave()
        case "flood":
            return "x" * (12 << 20)
        case "set":
            return {1}
        case "rest" if task.case_id not in rested:
            rested.add(task.case_id)
            raise casehive.Busy(0.1)
        case "hang":
            return hang()
        case "write":
            task.write("Grüße")
            assert seen.wait(60)
    return casehive.Reply(output=task.attempt, cost=0.5)


async def leave():
    raise SystemExit(3)


async def hang():
    try:
        await asyncio.sleep(600)
    finally:
        cancelled.set()


def refused(status, call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except casehive.Error as error:
        return error.status == status
    return False


server = threading.Thread(target=casehive.serve, args=[ada], kwargs={"stop": stop}, daemon=True)
server.start()
reasons = {
    "decline": "declined: not mine",
    "raise": "KeyError: 'gone'",
    "set": "not JSON serializable",
    "exit": "SystemExit: 2",
    "exit later": "SystemExit(3)",
    "flood": "limits.request",
}
ended = {do: client.wait(client.start("main", {"do": do}), to_end=True) for do in ["rest", *reasons]}
assert (ended["rest"].context["result"], ended["rest"].raw["cost"]) == (1, 0.5), ended
for do, reason in reasons.items():
    assert reason in ended[do].reason, ended

hung = client.start("main", {"do": "hang"}, key="once")
assert client.start("main", {"do": "hang"}, key="once").id == hung.id
try:
    raise AssertionError(client.wait(hung, timeout=1.5, to_end=True))
except TimeoutError:
    assert client.cancel(hung).ended and cancelled.wait(60)

story = []
for item in client.stream(client.start("main", {"do": "write"})):
    story.append(item.get("text", item["type"]))
    if item["type"] == "TEXT_DELTA":
        seen.set()
assert story.index("Grüße") < story.index("TASK_COMPLETED") and story[-1] == "CASE_COMPLETED", story

asked = client.run("ask")
assert client.signal(asked, "order.note", "é/ü").context == {"order": {"note": "é/ü"}}
client.resolve(client.inbox(asked)[0]["id"], "APPROVED")
assert client.case(asked.id).status == "COMPLETED" and client.inbox() == []
assert 0 < client.health(window="1h")["score"] < 1
assert refused(404, client.start, "mian") and refused(404, casehive.serve, casehive.agent("eve")(abs))
assert refused(401, casehive.Client(token="wrong").health)
stop.set()
server.join()
