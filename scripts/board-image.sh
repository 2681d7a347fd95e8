#!/usr/bin/env bash
# Makes a small arm64 Debian for the virtual board: the folder DIR/root, and DIR/kernel.
# The packages come from this machine's apt sources. They are only unpacked, so no ARM code runs and root is not needed.
set -euo pipefail
dir=$(realpath -m "${1:?usage: board-image.sh DIR}")
root=$dir/root
state=$dir/apt
umask 022
mkdir -p "$state"/{lists,archives}/partial "$root"/usr/{bin,sbin,lib} "$root"/var/lib/dpkg/{info,updates}
ln -s usr/bin usr/sbin usr/lib "$root"

packages=(base-files base-passwd bash coreutils dash diffutils dpkg grep libc-bin login mount ncurses-base sed
  systemd systemd-sysv usr-is-merged util-linux)
: >"$state/status"
options=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state")
apt-get "${options[@]}" -q update
apt-get "${options[@]}" -qy --download-only --no-install-recommends install "${packages[@]}"

for deb in "$state"/archives/*.deb; do
  dpkg-deb --fsys-tarfile "$deb" |
    tar -x -C "$root" --keep-directory-symlink --exclude='./usr/share/'{doc,info,locale,man}'/*'
  # The board's dpkg must know the package, for the sake of those that depend on it.
  printf 'Status: install ok installed\n%s\n\n' "$(dpkg-deb --field "$deb")" >>"$root/var/lib/dpkg/status"
  : >"$root/var/lib/dpkg/info/$(dpkg-deb --field "$deb" Package).list"
done

# This kernel needs no module for an NVMe disk, ext4 or either UART, so there is no initrd.
kernel=$(apt-cache "${options[@]}" depends linux-image-cloud-arm64 | sed -n 's/^ *Depends: //p')
(cd "$state" && apt-get "${options[@]}" -q download "$kernel")
dpkg-deb --fsys-tarfile "$state"/linux-image-*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$dir/kernel"
rm -r "$state"

# The rest is what the packages' own scripts would have done, as far as a board needs it.
cd "$root"
cp usr/share/base-passwd/passwd.master etc/passwd
cp usr/share/base-passwd/group.master etc/group
rm etc/pam.d/*
printf '%s required pam_permit.so\n' auth account session >etc/pam.d/other
echo 0123456789abcdef0123456789abcdef >etc/machine-id
# systemd never lets the date be earlier than this file, or than its own build if there is none.
touch -d @0 usr/lib/clock-epoch
# Without udev no serial port is announced, so the login is on whatever is the console.
units=etc/systemd/system
mkdir -p "$units"/{getty.target.wants,console-getty.service.d}
ln -s /lib/systemd/system/console-getty.service "$units/getty.target.wants"
printf '[Service]\nExecStart=\nExecStart=-/sbin/agetty --autologin root --noclear - dumb\n' \
  >"$units/console-getty.service.d/autologin.conf"
# These would only cost time under emulation.
for unit in getty-static ldconfig systemd-{firstboot,journal-catalog-update,logind,random-seed,sysusers,update-utmp} \
  modprobe@; do
  ln -s /dev/null "$units/$unit.service"
done
# These would lie over the files of the fake board.
for unit in sys-kernel-{config,debug,tracing}; do
  ln -s /dev/null "$units/$unit.mount"
done
