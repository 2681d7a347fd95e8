#!/usr/bin/env bash
# Builds the C++ programs into a folder, and loop.cu in each way of linking.
# It needs nvcc, and a GPU unless NVCC_FLAGS names one.
set -euo pipefail
out=${1:?usage: build.sh FOLDER}
mkdir -p "$out"
libraries=$(dirname "$(readlink -f "$(command -v nvcc)")")/../lib64

jobs=()
build() {
  # shellcheck disable=SC2086 # the flags are several words
  nvcc -O2 ${NVCC_FLAGS:--arch=native} -o "$out/$1" "$(dirname "$0")/$2" "${@:3}" &
  jobs+=($!)
}
build loop-static loop.cu
build loop-shared loop.cu -cudart shared -Xlinker -rpath="$libraries"
build loop-per-thread loop.cu -default-stream per-thread
build loop-driver loop.cu -DDRIVER_API -L"$libraries/stubs" -lcuda
build shapes shapes.cu
build chain chain.cu -std=c++17
build sync-cost sync_cost.cu
for job in "${jobs[@]}"; do wait "$job"; done
