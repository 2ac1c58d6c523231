"""Makes a store with work of every kind under way.

Usage: PYTHONPATH=python python make.py BINARY FOLDER. With CASEHIVE_DATABASE, an empty database, it dumps that.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import casehive

FILES = {
    "casehive.yaml": """
agents:
  - {name: ada, capabilities: [work], do: [{it: {set: '${ 1 }'}}]}
  - {name: remote, capabilities: [fetch], lease: 1s}
  - {name: paused, capabilities: [vote], do: [{it: {set: '${ 1 }'}}]}
  - {name: voter, capabilities: [vote], do: [{it: {set: '${ 1 }'}}]}
groups: [{name: crew, topology: swarm, quorum: 2, members: [paused, voter]}]
evolution: {sources: [operator], trial: {share: 0.5, maxDuration: 36500d, resultWithin: 36500d}}
""",
    "cases/main.yaml": "spec: {bindings: [{name: b, worker: {capability: work, input: '1', output: '{result: .}'}}],"
    " doneWhen: .result != null}",
    "cases/child.yaml": "spec: {bindings: [{name: ask, humanTask: {outcomes: [APPROVED]}}], doneWhen: .outcome != null}",
    "cases/open.yaml": """
spec:
  bindings:
    - {name: fetch, forEach: '[1, 2]', worker: {capability: fetch, input: $item, output: '{fetched: .}'}}
    - {name: vote, group: crew, worker: {capability: vote, input: '1', output: '{vote: .}'}}
    - {name: child, subCase: {name: child, inputMapping: '{}', outputMapping: '{child: .outcome}'}}
    - {name: timer, on: {schedule: {every: 5s}}, signal: {rang: true}}
  doneWhen: .fetched and .vote and .child and .rang
""",
}


def propose(answer):
    patch, trial = {"do": [{"it": {"set": f"${{ {answer} }}"}}]}, {"metric": f".context.result == {answer}"}
    return hive.request("POST", "/improvements", {"target": "agents/ada", "patch": patch, "trial": trial})["id"]


binary, out, project = sys.argv[1], Path(sys.argv[2]).resolve(), Path(tempfile.mkdtemp())
(project / "cases").mkdir()
out.mkdir()
for name, text in FILES.items():
    (project / name).write_text(text)
command = [binary, "-C", project, "serve", "--listen", "127.0.0.1:0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        hive = casehive.Client(*server.stdout.readline().strip().split("/?token="))
        for answer, is_far_enough in [
            (2, lambda it: it["status"] == "KEPT"),
            (3, lambda it: it["trial"]["pairs"] == 3),
        ]:
            improvement = propose(answer)
            while not is_far_enough(hive.request("GET", f"/improvements/{improvement}")):
                hive.run("main")
        hive.request("POST", "/groups/crew/topology", {"topology": "mesh"})
        hive.request("POST", "/agents/paused/pause")
        hive.request("POST", "/evolution/concerns", {"category": "timeout", "target": "agents/ada"})
        hive.request("POST", "/evolution/tick")
        cases = [hive.start("open") for _ in range(3)]
        hive.request("POST", "/agents/remote/poll")
        # Enough events for a snapshot.
        for n in range(20):
            hive.signal(cases[0], "padding", str(n) * 2000)
        (out / "agent.token").write_text(hive.request("POST", "/tokens", {"name": "remote", "role": "agent"})["token"])
        if database := os.environ.get("CASEHIVE_DATABASE"):
            dump = ["pg_dump", "--schema=casehive", "--no-owner", "--no-privileges", database]
            lines = subprocess.check_output(dump, text=True).splitlines(keepends=True)
            # Older versions of psql do not know these commands.
            kept = [line for line in lines if not line.startswith(("\\restrict", "\\unrestrict"))]
            (out / "store.sql").write_text("".join(kept))
        else:
            hive.request("POST", "/store/backup", {"path": str(out / "store.db")})
    finally:
        server.kill()
