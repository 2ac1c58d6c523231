#!/usr/bin/env python3
"""Lets a small model mend itself from corrections, and measures it before and after on messages that it is never corrected on.

    scripts/learn_from_corrections.py TRAIN.csv TEST.csv http://127.0.0.1:8080

The files have the columns `text` and `label`. The address is that of a server like OpenAI's, such as llama-server.
CASEHIVE is the binary to use.
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "python"))
import casehive

Rows = list[dict[str, str]]


def write_project(folder: Path, labels: list[str], url: str) -> None:
    model = {
        "systemPrompt": f"Give the intent of a bank customer's message. It is one of: {', '.join(labels)}.",
        "userMessageTemplate": "${ .text }",
        "model": {"openai": {"modelName": "local", "baseUrl": url, "temperature": 0, "maxTokens": 100}},
    }
    evolution = {
        "enabled": True,
        "sources": ["feedback", "sensors"],
        "consensus": 2,
        "rollback": {"window": "1h"},
        "healthThreshold": 0.6,
        "interval": "5s",
    }
    agent = {"name": "classifier", "capabilities": ["classify"], "timeout": "2m", "agent": model}
    schema = {"type": "object", "required": ["label"], "properties": {"label": {"enum": labels}}}
    spec = {
        "capabilities": [{"name": "classify", "inputProjection": "{text}", "resultSchema": schema}],
        "bindings": [{"name": "classify", "capability": "classify"}],
        "doneWhen": ".label != null",
    }
    (folder / "cases").mkdir()
    (folder / "cases/message.yaml").write_text(json.dumps({"spec": spec}))
    (folder / "casehive.yaml").write_text(json.dumps({"agents": [agent], "evolution": evolution}))


def teach(client: casehive.Client, rows: Rows) -> dict[str, str]:
    """Gives each case's right label."""
    labels, seen = {}, set()
    for number, row in enumerate(rows, 1):
        case = client.run("message", {"text": row["text"]})
        if case.status == "COMPLETED":
            client.feedback(case, float(case.context["label"] == row["label"]), expected={"label": row["label"]})
            labels[case.id] = row["label"]
        for it in client.request("GET", "/improvements")["items"]:
            if (it["id"], it["status"]) not in seen:
                seen.add((it["id"], it["status"]))
                print(f"after {number} corrections: {it['id']} {it['status']} {it['reason'] or ''}", flush=True)
                print(f"  {it['patch']} {it.get('evaluation', '')}", flush=True)
    return labels


def measure(client: casehive.Client, rows: Rows, taught: dict[str, str]) -> None:
    right = nearest = 0
    for row in rows:
        case = client.run("message", {"text": row["text"]})
        examples = client.request("GET", f"/cases/{case.id}/attempts")["items"][-1].get("examples", [""])
        right += case.context.get("label") == row["label"]
        nearest += taught.get(examples[-1]) == row["label"]
    print(f"right: {right / len(rows):.3f}; the nearest example's label: {nearest / len(rows):.3f}", flush=True)


def main(train_path: str, test_path: str, url: str) -> None:
    train, test = (list(csv.DictReader(Path(path).read_text().splitlines())) for path in (train_path, test_path))
    random.Random(0).shuffle(train)
    binary = Path(os.environ.get("CASEHIVE", "target/release/casehive")).resolve()
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), sorted({row["label"] for row in train}), url)
        os.chdir(folder)
        with subprocess.Popen(
            [binary, "serve", "--listen", "127.0.0.1:0"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as server:
            try:
                time.sleep(2)
                client = casehive.Client()
                measure(client, test, {})
                measure(client, test, teach(client, train))
                print(
                    f"asked of a person: {len(client.inbox())}; {client.request('GET', '/readiness')['projectLevel']}"
                )
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
