#!/usr/bin/env bash
# Builds Tessel with a plugin for each of the given major versions of LLVM, and keeps those of earlier runs up to date.
# Usage: build.sh BUILD_DIRECTORY MAJOR...   $LLVM_PREFIX names an LLVM that is not Debian's.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1
shift
oldest=19
# Cargo builds this one's plugin. The others link Cargo's libtessel.a with their own shim.
newest=22

fail() {
  printf 'tessel: %s\n' "$@" >&2
  exit 1
}

# Prints where an older LLVM is: where the user says, where it was last time, or in a usual place.
locate() {
  local major=$1 last
  if [[ -n ${LLVM_PREFIX:-} ]] && scripts/llvm-prefix.sh "$major" "$LLVM_PREFIX"; then
    return
  fi
  last=$(cat "$build/shim-$major/prefix" 2>/dev/null || true)
  scripts/llvm-prefix.sh "$major" "$last" || scripts/llvm-prefix.sh "$major"
}

is_used=
for major in "$@"; do
  if [[ ! $major =~ ^[1-9][0-9]$ ]] || ((major < oldest || major > newest)); then
    fail "LLVM=$major is not supported: give a major version from $oldest to $newest."
  fi
  if [[ -n ${LLVM_PREFIX:-} ]] && scripts/llvm-prefix.sh "$major" "$LLVM_PREFIX" >/dev/null; then
    is_used=1
    ((major < newest)) || export LLVM_SYS_221_PREFIX=$LLVM_PREFIX
  fi
done
[[ -z ${LLVM_PREFIX:-} || -n $is_used ]] || fail "$LLVM_PREFIX holds no LLVM $* with its headers and bin/llvm-config."

groups=(tools)
for major in "$@"; do
  if ((major == newest)); then
    groups+=(build)
  elif ! prefix=$(locate "$major") || [[ $prefix == "/usr/lib/llvm-$major" ]]; then
    groups+=("llvm-$major")
  fi
done
scripts/packages.sh "${groups[@]}"

if [[ " $* " != *" $newest "* ]] && ! scripts/llvm-prefix.sh $newest "${LLVM_SYS_221_PREFIX:-}" >/dev/null; then
  # llvm-sys builds again each time while its prefix does not exist.
  LLVM_SYS_221_PREFIX=$(locate "$1") TESSEL_NO_SHIM=1 "${CARGO:-cargo}" build --release --workspace
  rm "$build/libtessel.so"
else
  "${CARGO:-cargo}" build --release --workspace
fi
scripts/links.sh "$build"

for ((major = oldest; major < newest; major++)); do
  plugin=$build/libtessel-$major.so
  [[ " $* " == *" $major "* || -e $plugin ]] || continue
  prefix=$(locate "$major") || fail "LLVM $major with its headers was not found." \
    "Install it, or name its directory: make LLVM=$major LLVM_PREFIX=DIR. To do without, delete $plugin."
  mkdir -p "$build/shim-$major"
  echo "$prefix" >"$build/shim-$major/prefix"
  plugin_make=(make -s -f llvm/plugin.mk BUILD="$(realpath --relative-to=. "$build")" LLVM="$major" LLVM_PREFIX="$prefix")
  if ! "${plugin_make[@]}" -q; then
    echo "tessel: building the plugin for LLVM $major"
    MAKEFLAGS='' "${plugin_make[@]}" -j"${CARGO_BUILD_JOBS:-$(nproc)}"
  fi
done
