#!/usr/bin/env bash
# Copies what stage.sh has laid out to a prefix, and points the service at it.
set -euo pipefail
stage=${1:?usage: install.sh STAGE PREFIX [DESTDIR]}
prefix=$(realpath -ms "${2:?usage: install.sh STAGE PREFIX [DESTDIR]}")
to=${3:-}$prefix
umask 022
mkdir -p "$to"
# A binary that is running cannot be written to, but it can be replaced.
cp -RP --remove-destination "$stage"/* "$to"
for unit in "$stage"/lib/systemd/system/*; do
  text=$(<"$unit")
  printf '%s\n' "${text//\/usr\/local\/bin\//"$prefix/bin/"}" >"$to/lib/systemd/system/${unit##*/}"
done
