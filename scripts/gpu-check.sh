#!/usr/bin/env bash
# Checks jetlag on this machine's GPU, from the folder that `make gpu-check` builds.
# It changes no clock or setting.
#
#   gpu-check.sh [tests] [sanitize] [benchmark]    the default is all
#
# sanitize needs compute-sanitizer, and benchmark needs nvcc and CUPTI: the toolkit's, or that in
# CUPTI_HOME. Its parts on watch also need PyTorch, torchvision, CuPy and JAX.
# BENCHMARK_FLAGS go to the benchmark.
set -uo pipefail
cd "$(dirname "$0")" || exit 2
# With CI set, missing test data fails a test instead of skipping it.
export JETLAG_GPU=1 JETLAG_BINARY=$PWD/jetlag JETLAG_SHARED=$PWD/shared CI=true

tests() {
  local status=0
  for package in cudaops pipeline test; do
    "./$package.test" -test.run '^TestGPU' -test.v | grep -v '^=== ' || status=1
  done
  return $status
}

# compute-sanitizer does not follow a Go program into its child, so it gets the pipeline in one process.
sanitize() {
  local status=0
  for check in 'memcheck Kernels|Recordings' 'racecheck EachSubmit' 'initcheck EachSubmit' 'synccheck EachSubmit'; do
    echo "-- $check"
    local tests=${check#* }
    compute-sanitizer --tool "${check% *}" --error-exitcode 9 \
      ./pipeline.test -test.v -test.run "TestGPU${tests//|/|TestGPU}" 2>&1 |
      grep -E '^=====|^---|FAIL' || status=1
  done
  return $status
}

build_tracer() {
  local cuda header library
  cuda=$(dirname "$(readlink -f "$(command -v nvcc)")")/..
  header=$(find -L "${CUPTI_HOME:-$cuda}" -name cupti.h | head -1)
  library=$(find -L "${CUPTI_HOME:-$cuda}" -name 'libcupti.so*' | head -1)
  cc -shared -fPIC -O2 -Wall -Werror -isystem "$(dirname "$header")" -isystem "$cuda/include" -o tracer.so tracer.c \
    "$library" -Wl,-rpath,"$(dirname "$library")"
}

benchmark() {
  # shellcheck disable=SC2086 # the flags are several words
  nvcc -O3 -arch=native -o reference shared/baseline/reference.cu && build_tracer && watch-check/build.sh watch-check &&
    ./benchmark ${BENCHMARK_FLAGS:-}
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
