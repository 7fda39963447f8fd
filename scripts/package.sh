#!/usr/bin/env bash
# Makes a relocatable tarball and, where dpkg is at hand, a .deb. Usage: package.sh BUILD_DIRECTORY OUTPUT_DIRECTORY
set -euo pipefail
umask 022
build=$1
output=$2
version=$("$build/tessel" --version | cut -d' ' -f2)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$output"

name=tessel-$version-$(uname -m)-linux
"$(dirname "$0")/install.sh" "$build" "$scratch/$name" >/dev/null
strip --strip-unneeded "$scratch/$name"/{bin/tessel,lib/tessel/libtessel.so}
tar -C "$scratch" --owner=0 --group=0 --sort=name -czf "$output/$name.tar.gz" "$name"
echo "tessel: wrote $output/$name.tar.gz"

if ! command -v dpkg-deb >/dev/null; then
  echo "tessel: there is no dpkg-deb, so no .deb was made"
  exit 0
fi
root=$scratch/deb
mkdir -p "$root/DEBIAN"
mv "$scratch/$name" "$root/usr"
mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
cp "$root"/usr/share/doc/tessel/{LICENSE,copyright}
gzip -9n "$root"/usr/share/man/man1/*
architecture=$(dpkg --print-architecture)
cat >"$root/DEBIAN/control" <<CONTROL
Package: tessel
Version: $version
Architecture: $architecture
Maintainer: The Tessel project
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: clang-22, lld-22, libstdc++6, libgcc-s1, libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d' ' -f2))
Recommends: libomp-22-dev
Suggests: flang-22
Section: devel
Priority: optional
Description: polyhedral loop optimizer for LLVM 22
 A pass plugin for clang, flang, lld and rustc that reorders, tiles and
 vectorizes loop nests without changing their results.
CONTROL
deb=$output/tessel_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$deb" >/dev/null
echo "tessel: wrote $deb"
