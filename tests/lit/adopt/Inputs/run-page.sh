#!/usr/bin/env bash
# Runs the `sh` blocks of one page, in a fresh copy of examples/. Usage: run-page.sh ROOT PAGE
set -euo pipefail
root=$1
page=$2
scratch=$(basename "$page").d
cp -r "$root/examples" "$scratch"
cd "$scratch"

# The targets of Tessel's own Makefile have their own tests. Here they only have to exist.
make() {
  command make -n -C "$root" "$@" >/dev/null
}
sudo() {
  "$@"
}
export -f make sudo
export root

awk '/^```/ { inside = ($0 == "```sh"); next } inside' "$page" >commands.sh
bash -euxo pipefail commands.sh </dev/null
