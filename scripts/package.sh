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
strip --strip-unneeded "$scratch/$name"/lib/tessel/{tessel,libtessel*.so}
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
# Any one of the compilers for which there is a plugin will do. The newest comes first.
mapfile -t majors < <(basename -a -s .so "$root"/usr/lib/tessel/libtessel-*.so | cut -d- -f2 | sort -rn)
any() {
  local major choices=
  for major in "${majors[@]}"; do
    choices+=${choices:+ | }$1-$major${2:-}
  done
  echo "$choices"
}
architecture=$(dpkg --print-architecture)
glibc=$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)
cat >"$root/DEBIAN/control" <<CONTROL
Package: tessel
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The Tessel project} <${DEBEMAIL:-maintainers@tessel.invalid}>
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: $(any clang), $(any lld), libstdc++6 (>= $(g++ -dumpversion)), libgcc-s1, libc6 (>= $glibc)
Recommends: $(any libomp -dev), $(any llvm)
Suggests: $(any flang)
Section: devel
Priority: optional
Description: polyhedral loop optimizer for LLVM
 A pass plugin for clang, flang, lld and rustc that reorders, tiles and
 vectorizes loop nests without changing their results. It holds the plugins
 for these versions of LLVM: ${majors[*]}.
CONTROL
deb=$output/tessel_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$deb" >/dev/null
echo "tessel: wrote $deb"
