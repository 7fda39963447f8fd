#!/usr/bin/env bash
# Installs the Debian packages that the named groups need and that are missing, and says so.
# With TESSEL_NO_INSTALL=1 it only names them.
set -euo pipefail

aarch64="qemu-user libc6-dev-arm64-cross libgcc-12-dev-arm64-cross"
tools="g++ autoconf automake libtool"
declare -A groups=(
  [tools]=$tools
  [build]="llvm-22-dev clang-22 lld-22 $tools"
  [test]="$aarch64 libopenblas-dev llvm-22-tools flang-22 libomp-22-dev libclang-rt-22-dev python3 cmake ninja-build meson pkgconf ccache chromium gfortran"
  [bench]="flang-22 libomp-22-dev libopenblas-dev libxsmm-dev libdnnl-dev libopencv-imgproc-dev"
  [fuzz]="csmith libcsmith-dev libomp-22-dev $aarch64"
  [lint]="clang-format-22 shellcheck python3-venv"
)
for major in {19..21}; do
  groups[llvm-$major]="llvm-$major-dev clang-$major lld-$major"
done

fail() {
  printf 'tessel: %s\n' "$@" >&2
  exit 1
}

command -v "${CARGO:-cargo}" >/dev/null || fail "cargo is not on PATH. Install Rust 1.95 or later: https://rustup.rs"

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
  [[ " $* " == *" build "* ]] || exit 0
  version=$("${LLVM_SYS_221_PREFIX:-/usr/lib/llvm-22}/bin/llvm-config" --version 2>/dev/null) || version=none
  [[ $version == 22.* ]] || fail "LLVM 22 is needed (found: $version)." \
    "Install LLVM 22 with its headers, clang and lld, and also autoconf, automake and libtool." \
    "Then set LLVM_SYS_221_PREFIX to the directory that holds bin/llvm-config."
  exit 0
fi

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    # Who names an LLVM of their own does not need Debian's.
    [[ -n ${LLVM_SYS_221_PREFIX:-} && $package == *-22* ]] && continue
    [[ " ${missing[*]} " == *" $package "* ]] && continue
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0

by_hand="As root, run: apt-get install ${missing[*]}"
[[ -z ${TESSEL_NO_INSTALL:-} ]] || fail "some Debian packages are missing." "$by_hand"
as_root=()
if ((EUID != 0)); then
  command -v sudo >/dev/null || fail "some Debian packages are missing, and there is no sudo." "$by_hand"
  as_root=(sudo)
fi

echo "tessel: installing missing Debian packages: ${missing[*]}"
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
"${apt[@]}" update || echo "tessel: apt-get update failed; trying the package lists at hand" >&2
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
  fail "they could not be installed." "$by_hand" \
    "If your release lacks that LLVM, add https://apt.llvm.org first, or name one of your own with LLVM_PREFIX=DIR."
