#!/usr/bin/env bash
# Checks jetlag on this machine's GPU, from the folder that `make gpu-check` builds.
# It changes no clock or setting.
#
#   gpu-check.sh [tests] [sanitize] [benchmark]    the default is all
#
# sanitize needs compute-sanitizer, and benchmark needs nvcc. BENCHMARK_FLAGS go to the benchmark.
set -uo pipefail
cd "$(dirname "$0")" || exit 2
# With CI set, missing test data fails a test instead of skipping it.
export JETLAG_GPU=1 JETLAG_BINARY=$PWD/jetlag JETLAG_SHARED=$PWD/shared CI=true

tests() {
  local status=0
  for package in cudaops pipeline jetlag; do
    "./$package.test" -test.run '^TestGPU' -test.v | grep -v '^=== ' || status=1
  done
  return $status
}

sanitized() {
  local tool=$1
  shift
  echo "-- $tool: $*"
  compute-sanitizer --tool "$tool" --target-processes all --error-exitcode 9 "$@" 2>&1 | grep -E '^=====|^results|^jetlag:|^(PASS|FAIL)'
}

sanitize() {
  local status=0 run=(./jetlag run --backend cuda --verify --warmup 10ms --hang-timeout 1m --out /dev/null)
  for file in shared/events/*; do
    case $file in *.md | *.json) continue ;; esac
    sanitized memcheck "${run[@]}" --events "$file" || status=1
  done
  for tool in racecheck initcheck synccheck; do
    sanitized $tool "${run[@]}" --events shared/events/gen41_1280x720.evt3.raw || status=1
  done
  sanitized memcheck ./pipeline.test -test.run '^TestGPUKernels' || status=1
  return $status
}

benchmark() {
  # shellcheck disable=SC2086 # the flags are several words
  nvcc -O3 -arch=native -o reference shared/baseline/reference.cu && ./benchmark ${BENCHMARK_FLAGS:-}
}

[ $# -gt 0 ] || set -- tests sanitize benchmark
failed=()
for step; do
  echo "== $step"
  case $step in
    tests | sanitize | benchmark) $step || failed+=("$step") ;;
    *) echo "unknown step: $step" >&2 && exit 2 ;;
  esac
done
[ ${#failed[@]} -eq 0 ] || { echo "FAILED: ${failed[*]}" && exit 1; }
echo "all passed: $*"
