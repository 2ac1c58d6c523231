#!/usr/bin/env bash
# Runs the triage example against a real model, served on loopback by llama.cpp.
#
#     scripts/triage-with-llama.sh MODEL.gguf
#
# Needs llama-server and curl on PATH. CASEHIVE is the binary to use, and PORT the port.
set -euo pipefail
model=${1:?give the path of a GGUF model}
casehive=${CASEHIVE:-target/release/casehive}
port=${PORT:-18080}
project=$(mktemp -d)

llama-server -m "$model" --host 127.0.0.1 --port "$port" -c 2048 >"$project/llama.log" 2>&1 &
server=$!
trap 'kill "$server"; rm -rf "$project"' EXIT
curl --silent --fail --retry 60 --retry-delay 1 --retry-all-errors "http://127.0.0.1:$port/health" >/dev/null

"$casehive" init "$project" --example triage 2>/dev/null
sed -i.original "s|127.0.0.1:8080|127.0.0.1:$port|" "$project/casehive.yaml"

# Exit 3 means that some tickets wait for a person, as doubtful ones should.
OPENAI_API_KEY=unused "$casehive" run "$project" --each "$project/tickets.jsonl" --parallel 2 || [[ $? == 3 ]]
"$casehive" -C "$project" inbox list
