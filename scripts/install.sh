#!/usr/bin/env bash
# Usage: install.sh BUILD_DIRECTORY PREFIX, or install.sh --remove PREFIX
# No installed file holds an absolute path, so the tree can be moved.
set -euo pipefail
umask 022
source=$(dirname "$0")/..
build=$1
prefix=$2
links=(tessel-cc tessel-c++ tessel-fc tessel-rustc)
declare -A completions=(
  [bash]=share/bash-completion/completions/tessel
  [zsh]=share/zsh/site-functions/_tessel
  [fish]=share/fish/vendor_completions.d/tessel.fish
)

if [[ $build == --remove ]]; then
  cd "$prefix"
  rm -f bin/tessel "${links[@]/#/bin/}" "${completions[@]}" lib/pkgconfig/tessel.pc share/man/man1/tessel{,-*}.1
  rm -rf lib/tessel lib/cmake/Tessel share/doc/tessel
  echo "tessel: removed from $prefix"
  exit 0
fi

if [[ ! -x $build/tessel ]]; then
  echo "tessel: $build/tessel does not exist; run make first" >&2
  exit 1
fi
version=$("$build/tessel" --version | cut -d' ' -f2)

# Writes standard input to a file under the prefix.
put() {
  mkdir -p "$(dirname "$prefix/$1")"
  cat >"$prefix/$1"
}

# The command lies with its plugins, and with the tools that CMake looks for beside it.
own=$prefix/lib/tessel
rm -f "$own"/libtessel*.so
install -D -m 755 -t "$own" "$build/tessel"
"$source/scripts/links.sh" "$own"
mkdir -p "$prefix/bin"
ln -sf ../lib/tessel/tessel "$prefix/bin/tessel"
for link in "${links[@]}"; do
  ln -sf tessel "$prefix/bin/$link"
done
shopt -s nullglob
install -m 644 -t "$own" "$build"/libtessel_*_rt.a "$build"/libtessel-*.so
[[ ! -e $build/libtessel.so ]] || install -m 644 "$build/libtessel.so" "$own/libtessel-22.so"
c++ -O2 -shared -fPIC -fno-exceptions -Wl,--as-needed -DTESSEL_OLDEST=19 -DTESSEL_NEWEST=22 \
  "$source/llvm/chooser.cpp" -ldl -o "$own/libtessel.so"
chmod 644 "$own/libtessel.so"
put lib/cmake/Tessel/TesselConfig.cmake <"$source/packaging/TesselConfig.cmake"
sed "s/@VERSION@/$version/" "$source/packaging/TesselConfigVersion.cmake.in" | put lib/cmake/Tessel/TesselConfigVersion.cmake
sed "s/@VERSION@/$version/" "$source/packaging/tessel.pc.in" | put lib/pkgconfig/tessel.pc
for shell in "${!completions[@]}"; do
  "$build/tessel" completions "$shell" | put "${completions[$shell]}"
done
"$build/tessel" manual "$prefix/share/man/man1"
install -D -m 644 -t "$prefix/share/doc/tessel" "$source"/{README.md,LICENSE,NOTICES.md}
install -D -m 644 -t "$prefix/share/doc/tessel/docs" "$source"/docs/*.*
install -D -m 644 -t "$prefix/share/doc/tessel/examples" "$source"/examples/*.*
echo "tessel: installed $version in $prefix"
