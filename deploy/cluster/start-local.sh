#!/usr/bin/env bash
# Runs three nats-server nodes on loopback until Ctrl-C, to try a cluster. It needs nats-server and jetlag-hub.
#
#   start-local.sh DIR [PORT]    the nodes take six ports from PORT on; the default is 4222
set -euo pipefail
dir=$(realpath -m "${1:?usage: start-local.sh DIR [PORT]}") port=${2:-4222}
for program in nats-server jetlag-hub; do
  command -v $program >/dev/null || { echo "$program is not installed: see docs/reference/fleet.md" >&2 && exit 2; }
done
[ -f "$dir/hub.creds" ] || jetlag-hub enrol --hub hub --data "$dir" --out "$dir/hub.creds" >/dev/null
cp "$(dirname "$0")/nats.conf" "$dir"

password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
export ROUTE_PASSWORD="'$password'"
ROUTES="[$(printf "'nats://route:$password@127.0.0.1:%s'," $((port + 3)) $((port + 4)) $((port + 5)))]"
export ROUTES

nodes=()
trap 'kill "${nodes[@]}" 2>/dev/null || true; wait' EXIT
for n in 1 2 3; do
  NODE=n$n CLIENTS="'127.0.0.1:$((port + n - 1))'" PEERS="'127.0.0.1:$((port + n + 2))'" STORE="'$dir/n$n'" \
    nats-server --config "$dir/nats.conf" --pid "$dir/n$n.pid" --log "$dir/n$n.log" &
  nodes+=($!)
done
cat <<EOF
Three nodes are starting, with their logs in $dir. Next:
  jetlag-hub --data $dir --nats 'nats://127.0.0.1:$port,127.0.0.1:$((port + 1)),127.0.0.1:$((port + 2))?creds=$dir/hub.creds'
  jetlag-hub --data $dir enrol robot-7 && kill -HUP ${nodes[*]}
EOF
wait
