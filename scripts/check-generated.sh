#!/usr/bin/env bash
# Fails if `make generate` changes a file. It works on a copy, so tests can run meanwhile.
set -euo pipefail

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
tar -c --exclude=./.git --exclude=./node_modules --exclude=./.tools --exclude=./dist . | tar -x -C "$copy"
ln -s "$PWD/node_modules" "$copy/node_modules"
cd "$copy"
git init -q
echo node_modules >.git/info/exclude
git add -A
make -s -o node_modules/.package-lock.json generate
if [ -n "$(git ls-files --modified --others --exclude-standard)" ]; then
  echo "These generated files are out of date; run make generate:" >&2
  git ls-files --modified --others --exclude-standard >&2
  exit 1
fi
