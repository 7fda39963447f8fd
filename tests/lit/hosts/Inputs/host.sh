# shellcheck shell=bash
# Sourced by the tests of the hosts.

# Runs two builds of a program. They must print the same, and the first must have entered a fast path.
same_and_fast() {
  "$1" >"$1.out" 2>"$1.err" &&
    "$2" 2>/dev/null | diff - "$1.out" &&
    grep -E '^tessel: .*: fast=[1-9]' "$1.err"
}
