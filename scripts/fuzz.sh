#!/usr/bin/env bash
# Runs each fuzz target whose "FOLDER NAME" matches a pattern, one after another.
set -euo pipefail
cd "$(dirname "$0")/.."
time=${1:?usage: fuzz.sh TIME [PATTERN]}
# A runaway allocation then fails its input, and not the machine. The rest is room for Go's reservations.
ulimit -d $((2 << 20))
targets() {
  grep -rHo --include='*_test.go' '^func Fuzz\w*' . | sed -E 's|/[^/]*:func| |; s/  */ /' | sort
}
failed=()
while read -r folder name; do
  echo "== $folder $name"
  go test "$folder" -run '^$' -fuzz "^$name\$" -fuzztime "$time" -fuzzminimizetime 2s </dev/null |
    tail -n 20 || failed+=("$name")
done < <(targets | grep -E "${2:-.}")
[ ${#failed[@]} -eq 0 ] || { echo "FAILED: ${failed[*]}" && exit 1; }
