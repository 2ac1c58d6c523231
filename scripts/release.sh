#!/usr/bin/env bash
# Builds the release's files in target/dist: the binary's archive, the wheel, the npm package and their checksums.
# It needs Rust, a C compiler, maturin and npm. PROFILE=dev is quicker, and makes a slow binary.
set -euo pipefail
cd "$(dirname "$0")/.."

profile=${PROFILE:-release}
dist=$PWD/target/dist
binary=target/${profile/dev/debug}/casehive
rm -rf "$dist" && mkdir -p "$dist"

maturin build --quiet --profile "$profile" --out "$dist"

version=$("$binary" --version | cut -d' ' -f2)
if [[ $(npm pkg get version) != "\"$version\"" ]]; then
  echo "package.json does not have the binary's version, $version" >&2
  exit 1
fi
[[ -d node_modules ]] || npm install --no-audit --no-fund --no-package-lock
npm pack --silent --pack-destination "$dist" >/dev/null

name=casehive-$version-$(rustc --print host-tuple)
mkdir "$dist/$name"
cp -R "$binary" LICENSE README.md ARCHITECTURE.md docs deploy "$dist/$name"
cd "$dist"
tar -czf "$name.tar.gz" "$name"
rm -r "$name"
openssl dgst -sha256 -r -- * | tee SHA256SUMS
