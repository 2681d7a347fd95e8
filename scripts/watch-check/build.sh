#!/usr/bin/env bash
# Builds loop.cu in each way of linking, into a folder. It needs nvcc, and a GPU unless NVCC_FLAGS names one.
set -euo pipefail
out=${1:?usage: build.sh FOLDER}
mkdir -p "$out"
libraries=$(dirname "$(readlink -f "$(command -v nvcc)")")/../lib64

jobs=()
build() {
  # shellcheck disable=SC2086 # the flags are several words
  nvcc -O2 ${NVCC_FLAGS:--arch=native} -o "$out/$1" "$(dirname "$0")/loop.cu" "${@:2}" &
  jobs+=($!)
}
build loop-static
build loop-shared -cudart shared -Xlinker -rpath="$libraries"
build loop-per-thread -default-stream per-thread
build loop-driver -DDRIVER_API -L"$libraries/stubs" -lcuda
for job in "${jobs[@]}"; do wait "$job"; done
