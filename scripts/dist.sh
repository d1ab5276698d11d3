#!/usr/bin/env bash
# Builds a static binary for each OS/ARCH, and the npm package, into a folder.
# Usage: dist.sh FOLDER OS/ARCH...
set -euo pipefail

mkdir -p "$1"
out=$(realpath "$1")
shift
for platform; do
  binary=$out/piggyback-${platform/\//-}
  [[ $platform != windows/* ]] || binary+=.exe
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -ldflags='-s -w' -o "$binary" ./cmd/piggyback
done

# Go stamps the binary with the git tag, or with the commit. The package takes the same version.
version=$(go version -m "$binary" | awk '$1 == "mod" { print $3 }')
[[ $version == v* ]] || version=v0.0.0

package=$(mktemp -d)
trap 'rm -rf "$package"' EXIT
npx tsc -p web/client/types.json --outDir "$package"
cp static/piggyback.js "$package/index.js"
cp docs/browser-client.md "$package/README.md"
cat >"$package/package.json" <<JSON
{
  "name": "piggyback-client",
  "version": "${version#v}",
  "description": "The browser client of Piggyback, a network layer for multiplayer games",
  "type": "module",
  "sideEffects": false,
  "types": "./index.d.ts",
  "exports": { ".": { "types": "./index.d.ts", "default": "./index.js" } },
  "files": ["index.js", "index.d.ts", "api.d.ts"]
}
JSON
npm pack --silent --pack-destination "$out" "$package"
