#!/usr/bin/env bash
# Lays out a program's files as they lie under a prefix, in build/stage/PROGRAM-ARCH.
# ARCH is amd64, arm64 or armv7. The host's own build must be in build/, for its help.
set -euo pipefail
cd "$(dirname "$0")/.."
program=${1:?usage: stage.sh PROGRAM ARCH}
arch=${2:?usage: stage.sh PROGRAM ARCH}
stage=build/stage/$program-$arch
umask 022
rm -rf "$stage"
mkdir -p "$stage"/{bin,share/man/man1,share/doc/"$program"}
doc=$stage/share/doc/$program

# The oldest glibc of any arm64 Jetson is newer than this.
old_glibc=2.17

# A stand-in that is linked against the host's glibc would load on no older one, so it needs a sysroot.
# With none, the program builds it on first use.
prebuild_standin() {
  local out=$1 machine platform
  case $arch in
    amd64) machine=x86_64 platform=linux-64 ;;
    arm64) machine=aarch64 platform=linux-aarch64 ;;
    *) return 0 ;; # conda-forge has none
  esac
  local compiler=$machine-linux-gnu-gcc prefix=$PWD/build/sysroot/$arch
  local root=$prefix/$machine-conda-linux-gnu/sysroot
  if ! command -v "$compiler" >/dev/null || { [ ! -d "$root" ] && ! command -v micromamba >/dev/null; }; then
    echo "note: without $compiler and micromamba, $arch gets no prebuilt stand-in;" \
      "jetlag watch builds it on first use" >&2
    return 0
  fi
  [ -d "$root" ] ||
    micromamba create -qy -p "$prefix" -c conda-forge --override-channels "sysroot_$platform=$old_glibc" >&2
  # Debian's cross compilers look in their own folders before the sysroot.
  go run ./scripts/standin "$out" "$compiler" --sysroot="$root" -nostdinc \
    -isystem "$("$compiler" -print-file-name=include)" \
    -isystem "$root/usr/include" -B "$root/usr/lib64" -L "$root/usr/lib64" -L "$root/lib64"
  chmod 644 "$out"
}

# The licences of all that is linked in, each under its module's name.
third_party_licences() {
  local name dir found
  local module='{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}'
  {
    echo "Go $(go env GOROOT)"
    GOARCH=${arch/armv7/arm} go list -deps -f "$module" "./cmd/$program" | sort -u
  } | while read -r name dir; do
    found=$(find "$dir/" -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) ! -name '*.go' \
      ! -path '*/testdata/*' ! -path "$(go env GOROOT)/*/*" | sort)
    [ -n "$found" ] || { echo "$name has no licence file" >&2 && exit 1; }
    while read -r file; do
      printf '==== %s: %s\n\n%s\n\n' "$name" "${file#"$dir/"}" "$(cat "$file")"
    done <<<"$found"
  done
}

if [ "$program" = jetlag ]; then
  # The binary looks for the stand-in beside itself. Units name that path and containers mount its folder, so it stays.
  install -D "build/jetlag-$arch" "$stage/lib/jetlag/jetlag"
  ln -s ../lib/jetlag/jetlag "$stage/bin/jetlag"
  prebuild_standin "$stage/lib/jetlag/jetlag-standin.so"
  unit=jetlag-agent.service
  install -Dm644 packaging/tmpfiles.conf "$stage/lib/tmpfiles.d/jetlag.conf"
  install -Dm644 packaging/agent.toml "$stage/share/jetlag/agent.toml"
else
  install "build/$program-$arch" "$stage/bin/$program"
  unit=$program.service
  cp -r deploy "$stage/share/$program"
fi
mkdir -p "$stage/lib/systemd/system"
sed 's|/usr/bin/jetlag|/usr/local/bin/jetlag|' "packaging/$unit" >"$stage/lib/systemd/system/$unit"

"build/$program" completion bash | install -Dm644 /dev/stdin "$stage/share/bash-completion/completions/$program"
"build/$program" completion zsh | install -Dm644 /dev/stdin "$stage/share/zsh/site-functions/_$program"
"build/$program" completion fish | install -Dm644 /dev/stdin "$stage/share/fish/vendor_completions.d/$program.fish"
summary=$(sed -n 's/^Description: //p' "packaging/deb/$program/control")
go run ./scripts/manpages "$stage/share/man/man1" "build/$program" "$summary"
gzip -9n "$stage"/share/man/man1/*
cp -r README.md CHANGELOG.md docs "$doc"
cp LICENSE "$doc/copyright"
third_party_licences >"$doc/third-party-licences"
