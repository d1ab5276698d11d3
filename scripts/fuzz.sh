#!/usr/bin/env bash
# Runs every Go fuzz target for $1, such as 30s.
set -euo pipefail

git grep -oE '^func Fuzz\w+' -- '*_test.go' | while IFS=: read -r file func; do
  go test "./$(dirname "$file")" -run '^$' -fuzz "^${func#func }\$" -fuzztime "$1"
done
