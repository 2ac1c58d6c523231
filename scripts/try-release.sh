#!/usr/bin/env bash
# Installs the files in target/dist outside the checkout, and runs the examples of docs/python.md and docs/typescript.md.
# With --git it installs both packages from the checkout's git URL instead, which builds the binary anew.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
dist=$checkout/target/dist
if [[ ${1-} == --git ]]; then
  wheel=git+file://$checkout package=git+file://$checkout
else
  wheel=$(echo "$dist"/*.whl) package=$(echo "$dist"/*.tgz)
fi

outside=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$outside"' EXIT
cd "$outside"

tar -xzf "$dist"/*.tar.gz --strip-components 1
./casehive init claims && ./casehive run claims
rm casehive

python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check "$wheel"
echo '{}' >package.json
npm install --silent --no-audit --no-fund "$package"
export PATH=$outside/venv/bin:$PATH CASEHIVE_LISTEN=127.0.0.1:0

# A block whose first line is a comment with a file's name is that file.
awk '/^```/ { file = "" } /^(#|\/\/) [a-z\/]+\.[a-z]+$/ { file = $2; system("mkdir -p cases") } file { print > file }' docs/python.md
awk '/^```/ { file = "" } /^\/\/ [a-z]+\.mjs$/ { file = $2 } file { print > file }' docs/typescript.md
casehive serve >/dev/null &
for pair in "python py" "node mjs"; do
  read -r language ending <<<"$pair"
  "$language" "agent.$ending" &
  [[ $("$language" "greet.$ending") == HELLO ]]
  kill $! && wait $!
  echo "$language runs its example"
done
