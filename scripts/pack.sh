#!/usr/bin/env bash
# Makes a tarball and a .deb in DIR, by default build/dist, of what stage.sh has laid out.
set -euo pipefail
cd "$(dirname "$0")/.."
program=${1:?usage: pack.sh PROGRAM ARCH [DIR]}
arch=${2:?usage: pack.sh PROGRAM ARCH [DIR]}
out=${3:-build/dist}
stage=build/stage/$program-$arch
umask 022
mkdir -p "$out"

# Go derives the version from the checkout. For dpkg, a tilde sorts what has no tag yet before that tag.
version=$(build/jetlag --version | sed -E 's/.* //; s/^v//; s/^[^0-9].*/0.0.0/; s/-/~/; s/-/./g')
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct 2>/dev/null || date +%s)
export SOURCE_DATE_EPOCH

name=$program-${version/\~/-}-$arch
tar -C "$stage" --owner=0 --group=0 --sort=name --mtime="@$SOURCE_DATE_EPOCH" --transform="s|^\.|$name|S" -c . |
  gzip -n >"$out/$name.tar.gz"

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
scripts/install.sh "$stage" /usr "$root"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
[ "$program" != jetlag ] || install -Dm644 packaging/agent.toml "$root/etc/jetlag/agent.toml"
cp -r "packaging/deb/$program" "$root/DEBIAN"
for script in postinst postrm; do
  sed "s/@UNIT@/$(basename "$stage"/lib/systemd/system/*)/" "packaging/deb/$script" |
    install /dev/stdin "$root/DEBIAN/$script"
done
size=$(du -sk --apparent-size "$root" | cut -f1)
printf 'Version: %s\nArchitecture: %s\nInstalled-Size: %s\n' "$version" "${arch/armv7/armhf}" "$size" \
  >>"$root/DEBIAN/control"
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
# A TK1's dpkg reads only gzip.
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$out" >/dev/null
