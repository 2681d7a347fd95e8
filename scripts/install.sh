#!/usr/bin/env bash
# Copies what stage.sh has laid out to a prefix, and points the service at it.
set -euo pipefail
stage=${1:?usage: install.sh STAGE PREFIX [DESTDIR]}
prefix=$(realpath -ms "${2:?usage: install.sh STAGE PREFIX [DESTDIR]}")
to=${3:-}$prefix
umask 022
mkdir -p "$to"
# Each file comes by a rename. A running binary cannot be written to, and a robot that starts meanwhile would crash
# on half a library.
(cd "$stage" && find . ! -type d -print0) | while IFS= read -rd '' file; do
  mkdir -p "$to/${file%/*}"
  cp -P --remove-destination "$stage/$file" "$to/$file.new"
  mv -fT "$to/$file.new" "$to/$file"
done
for unit in "$stage"/lib/systemd/system/*; do
  text=$(<"$unit")
  printf '%s\n' "${text//\/usr\/local\/bin\//"$prefix/bin/"}" >"$to/lib/systemd/system/${unit##*/}"
done
