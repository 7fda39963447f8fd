PREFIX ?= /usr/local
CARGO ?= cargo
# The major versions of LLVM to build a plugin for. LLVM_PREFIX names an LLVM that is not Debian's.
LLVM := 22
LLVM_BIN := $(or $(LLVM_SYS_221_PREFIX),/usr/lib/llvm-22)/bin
# Everything uses the release profile: another one would build isl again.
BUILD := $(abspath $(or $(CARGO_TARGET_DIR),target))/release

.PHONY: all bench every-float measure-core fuzz sweep demo test test-tools test-unit test-lit lint install uninstall package clean
.NOTPARALLEL:

all:
	@CARGO="$(CARGO)" LLVM_PREFIX="$(LLVM_PREFIX)" scripts/build.sh "$(BUILD)" $(LLVM)

demo: all
	@scripts/demo.sh "$(BUILD)"

test: test-unit test-lit

test-tools: all
	@scripts/packages.sh test

test-unit: test-tools
	$(CARGO) test --release --workspace

# For some of the tests: make test-lit LIT=tests/lit/hosts
test-lit: test-tools
	"$(LLVM_BIN)/lit" -sv -Dbuild="$(BUILD)" $(or $(LIT),tests/lit)

# For some of the benchmarks: make bench BENCH='solver --skip polly'. For all options: BENCH=--help
bench: all
	@scripts/packages.sh bench
	"$(BUILD)/tessel-bench" --chart "$(BUILD)/bench.svg" $(BENCH)

# Prints a row for poly/cost/src/cores.rs, for the core that runs it.
measure-core:
	@mkdir -p "$(BUILD)"
	"$(LLVM_BIN)/clang" -O2 -march=native -fno-math-errno bench/core.c -lm -o "$(BUILD)/measure-core"
	"$(BUILD)/measure-core"

# To go on from a seed: make fuzz FUZZ='--from 4000'. For all options: FUZZ=--help
fuzz: all
	@scripts/packages.sh fuzz
	"$(BUILD)/tessel-fuzz" $(FUZZ)

# Hunts for slowdowns. For all options: make sweep SWEEP=--help
sweep: all
	"$(BUILD)/tessel-sweep" $(SWEEP)

# Compares the vector routines for expf and logf with this machine's libm, on every float.
every-float: all
	"$(BUILD)/tessel" cc -O2 -march=native -fno-math-errno -tessel-force '-tessel-only=^(exponentials|logarithms)$$' \
	  tests/programs/runtime/every_float.c -Wl,--wrap=expf,--wrap=logf -lm -o "$(BUILD)/every-float"
	"$(BUILD)/every-float"

lint:
	@scripts/packages.sh build lint
	@CARGO="$(CARGO)" scripts/lint.sh "$(BUILD)" "$(LLVM_BIN)"

# Under sudo there is usually no cargo, and `make` has run before.
install: $(if $(shell command -v $(CARGO)),all)
	@scripts/install.sh "$(BUILD)" "$(DESTDIR)$(PREFIX)"

uninstall:
	@scripts/install.sh --remove "$(DESTDIR)$(PREFIX)"

package: all
	@scripts/package.sh "$(BUILD)" "$(dir $(BUILD))package"

clean:
	$(CARGO) clean
