#!/usr/bin/env bash
# Builds a folder that checks jetlag on a machine with a GPU and no Go. Set GOARCH for a board.
set -euo pipefail
cd "$(dirname "$0")/.."
bundle=${1:?usage: bundle-gpu-check.sh FOLDER JETLAG}
jetlag=${2:?usage: bundle-gpu-check.sh FOLDER JETLAG}
shared=${JETLAG_SHARED:-../shared}
export CGO_ENABLED=0

mkdir -p "$bundle"
flags=(-trimpath -ldflags='-s -w')
[ "$(go env GOARCH)" != arm ] || flags=(-trimpath -ldflags='-s -w -I /lib/ld-linux-armhf.so.3')
go build "${flags[@]}" -o "$bundle/" ./scripts/benchmark
install "$jetlag" "$bundle/jetlag"
go test "${flags[@]}" -c -o "$bundle/" ./cudaops ./pipeline ./test
cp -r scripts/gpu-check.sh scripts/tracer.c scripts/watch-check "$bundle/"

for folder in events baseline; do
  if [ -d "$shared/$folder" ]; then
    mkdir -p "$bundle/shared/$folder"
    install -m 644 "$shared/$folder"/* "$bundle/shared/$folder/"
  else
    echo "warning: no $shared/$folder, so the checks that need it will fail; set JETLAG_SHARED" >&2
  fi
done
echo "Copy $bundle to the machine, and run gpu-check.sh in it. It holds third-party data: do not publish it."
