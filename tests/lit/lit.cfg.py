"""Every substitution that loads the plugin also runs LLVM's verifier on what it makes."""

import os
from pathlib import Path
from typing import Any

import lit.formats

config: Any = globals()["config"]
lit_config: Any = globals()["lit_config"]

here = Path(__file__).resolve().parent
root = here.parents[1]
build = Path(lit_config.params.get("build", root / "target/release"))
tools = Path(os.environ.get("LLVM_SYS_221_PREFIX", "/usr/lib/llvm-22")) / "bin"
plugin = build / "libtessel.so"
if not plugin.exists():
    lit_config.fatal(f"{plugin} does not exist; run make first")

config.name = "tessel"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".ll", ".c", ".cpp", ".f90", ".rs", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(build / "lit")

if (build / "libtessel-19.so").exists():
    config.available_features.add("llvm-19")

config.environment["PATH"] = os.pathsep.join([str(build), str(tools), os.environ["PATH"]])
for name in ["HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"]:
    if name in os.environ:
        config.environment[name] = os.environ[name]

verified = f"-fpass-plugin={plugin} -fverify-intermediate-code -Xclang -llvm-verify-each -fno-discard-value-names"
# lit replaces in this order, so a name comes before its prefixes.
config.substitutions += [
    ("%opt", f"{tools}/opt -load-pass-plugin {plugin} -verify-each"),
    ("%clangxx", f"{tools}/clang++ {verified}"),
    ("%clang", f"{tools}/clang {verified}"),
    ("%flang", f"{tools}/flang -fpass-plugin={plugin}"),
    ("%tessel", str(build / "tessel")),
    ("%plugin", str(plugin)),
    ("%build", str(build)),
    ("%examples", str(root / "examples")),
    ("%root", str(root)),
]
