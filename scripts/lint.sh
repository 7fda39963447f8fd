#!/usr/bin/env bash
# Usage: lint.sh BUILD_DIRECTORY LLVM_BIN_DIRECTORY
set -euo pipefail
cd "$(dirname "$0")/.."
python_tools=$1/lint

each() {
  git ls-files -z -- "$1" | xargs -0 -r "${@:2}"
}

"${CARGO:-cargo}" fmt --all --check
"${CARGO:-cargo}" clippy --release --workspace --all-targets -- -D warnings
each 'llvm/*.cpp' "$2/clang-format" --dry-run -Werror
each 'llvm/*.h' "$2/clang-format" --dry-run -Werror
each '*.sh' shellcheck .ci/run

if [[ ! -x $python_tools/bin/ruff ]]; then
  echo "tessel: installing ruff and mypy into $python_tools"
  python3 -m venv "$python_tools"
  "$python_tools/bin/pip" install -q --disable-pip-version-check 'mypy==1.*' 'ruff==0.14.*'
fi
each '*.py' "$python_tools/bin/ruff" check --no-cache --line-length 120
each '*.py' "$python_tools/bin/ruff" format --no-cache --line-length 120 --check
each '*.py' -n 1 "$python_tools/bin/mypy" --strict --ignore-missing-imports --cache-dir "$python_tools/cache"
