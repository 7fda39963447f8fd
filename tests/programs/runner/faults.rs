//! Correct programs that an optimizer can break, each built with the flags that it is about and no option of Tessel's.
//!
//! A SCoP is named by its line.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;
use tessel_harness::{Counts, Finished, driver_for, plugin, remarks, run};

const NATIVE: &str = "-O3 -march=native";
const AARCH64: &str = "-O3 --target=aarch64-linux-gnu -fuse-ld=lld";
const BARE: &str = "-O3 -static -nostdlib -fuse-ld=lld";
const COUNTED: &str = "-mllvm -tessel-count";
/// Processor seconds after which a compiler or a program counts as hung.
const HUNG: u64 = 60;

tests_of_folder! { "faults":
    bti_row_table(has_landing_pads),
    byte_channel_product(|case| case.stays_small()?.prints_as_plain(NATIVE, "100").map(drop)),
    catch_funclet(survives_in_a_handler),
    cleared_flag(|case| {
        let counts = Counts::at(7, &case.prints(NATIVE, "3\n")?);
        ensure!(counts == Counts { overlap: 1, ..Counts::default() }, "{counts:?}");
        Ok(())
    }),
    computed_goto(|case| ran_fast(9, &case.prints(NATIVE, "30\n")?)),
    cuda_kernel(is_left_alone_on_a_gpu),
    deep_contraction(|case| case.prints(NATIVE, "492\n").map(drop)),
    default_contraction(|case| case.prints_as_plain(NATIVE, "").map(drop)),
    folded_fma(|case| case.prints_as_plain(NATIVE, "200").map(drop)),
    guarded_log(|case| {
        let output = case.prints_as_plain(NATIVE, "40")?.stdout;
        ensure!(output.ends_with("errno=0\n"), "{output}");
        Ok(())
    }),
    interrupt_handler(keeps_the_interrupt_to_itself),
    kernel_density(|case| case.prints_as_plain(&format!("{NATIVE} -ffast-math -fveclib=libmvec"), "500").map(drop)),
    lto_comdat(links_under_mixed_lto),
    neon_subnormals(|case| case.ends_as_plain(&format!("{BARE} --target=armv7a-linux-gnueabihf -mfpu=neon"), "qemu-arm")),
    no_std(links_without_a_c_library),
    nonblocking(|case| ran_fast(5, &case.prints(&format!("{NATIVE} -fsanitize=realtime"), "24\n")?)),
    offset_step_panic(|case| case.prints(NATIVE, "7\n").map(drop)),
    ordered_sum(|case| case.prints_as_plain_under("qemu-aarch64", &format!("{AARCH64} -static"), "40").map(drop)),
    own_qsort(|case| ran_fast(24, &case.prints_as_plain(NATIVE, "200")?.stderr)),
    reciprocal(|case| case.prints_as_plain(&format!("{NATIVE} -freciprocal-math"), "").map(drop)),
    signal_handler(|case| ran_fast(15, &case.prints(NATIVE, "6 allocated=0\n")?)),
    tiled_fixed_size(|case| case.stays_small()?.prints_as_plain(NATIVE, "1").map(drop)),
    trapped_division(|case| {
        let counts = Counts::at(10, &case.prints(NATIVE, "0.25\n")?);
        ensure!(counts == Counts { parameters: 1, ..Counts::default() }, "{counts:?}");
        Ok(())
    }),
    vector_library(|case| case.prints_as_plain(&format!("{NATIVE} -fno-math-errno -fveclib=libmvec"), "300").map(drop)),
    wrapped_index(|case| case.prints_as_plain(NATIVE, "100").map(drop)),
    x87_precision(|case| case.ends_as_plain(&format!("{BARE} -m32 -mno-sse"), "qemu-i386")),
}

fn check(source: &Path, test: fn(&Case) -> Result<()>) -> Result<()> {
    test(&Case { source: source.into(), folder: tempfile::tempdir()? })
}

/// A source file, and the folder in which every command runs.
struct Case {
    source: PathBuf,
    folder: TempDir,
}

impl Case {
    fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let name = words.next().expect("a command line names a program");
        let mut command = Command::new(name.strip_prefix("./").map_or(name.into(), |own| self.folder.path().join(own)));
        command.args(words).current_dir(self.folder.path());
        command
    }

    fn run(&self, line: &str) -> Result<Finished> {
        run(&mut self.command(line), HUNG)?.success()
    }

    fn compiler(&self, flags: &str) -> Command {
        let mut command = self.command(driver_for(&self.source));
        command.arg(&self.source).args(flags.split_whitespace());
        command
    }

    fn plain(&self, flags: &str) -> Result<()> {
        run(&mut self.compiler(flags), HUNG)?.success().map(drop)
    }

    /// Compiles with the plugin, which must not fail in itself, and gives its remarks.
    fn with_tessel(&self, flags: &str) -> Result<String> {
        let mut command = self.compiler(flags);
        command.args(["-Rpass=tessel", "-Rpass-missed=tessel"]).arg(format!("-fpass-plugin={}", plugin()?.display()));
        command.args((driver_for(&self.source) != "flang-22").then_some("-fverify-intermediate-code"));
        let stderr = run(&mut command, HUNG)?.success()?.stderr;
        ensure!(!remarks(&stderr).iter().any(|remark| remark.is_internal_error()), "{stderr}");
        Ok(stderr)
    }

    fn read(&self, file: &str) -> Result<String> {
        Ok(std::fs::read_to_string(self.folder.path().join(file))?)
    }

    /// Gives the counter lines.
    fn prints(&self, flags: &str, right: &str) -> Result<String> {
        self.with_tessel(&format!("{flags} {COUNTED} -lm -o out"))?;
        let got = self.run("./out")?;
        ensure!(got.stdout == right, "it printed {:?}, not {right:?}", got.stdout);
        Ok(got.stderr)
    }

    fn prints_as_plain(&self, flags: &str, arguments: &str) -> Result<Finished> {
        self.prints_as_plain_under("", flags, arguments)
    }

    fn prints_as_plain_under(&self, emulator: &str, flags: &str, arguments: &str) -> Result<Finished> {
        self.plain(&format!("{flags} -lm -o plain"))?;
        let remarks = self.with_tessel(&format!("{flags} {COUNTED} -lm -o out"))?;
        ensure!(remarks.contains("remark"), "no nest reached the plugin");
        let [want, got] = ["plain", "out"].map(|name| self.run(&format!("{emulator} ./{name} {arguments}")));
        let (want, got) = (want?.stdout, got?);
        ensure!(!want.is_empty() && got.stdout == want, "it printed\n{}not\n{want}{remarks}", got.stdout);
        Ok(got)
    }

    /// For a program without a C library, whose exit status is its result.
    fn ends_as_plain(&self, flags: &str, emulator: &str) -> Result<()> {
        self.plain(&format!("{flags} -o plain"))?;
        let remarks = self.with_tessel(&format!("{flags} -o out"))?;
        ensure!(remarks.contains("remark"), "no nest reached the plugin");
        let status = |name: &str| run(&mut self.command(&format!("{emulator} {name}")), HUNG).map(|end| end.status);
        let (want, got) = (status("plain")?, status("out")?);
        ensure!(want.code().is_some() && got == want, "it ended with {got}, not {want}\n{remarks}");
        Ok(())
    }

    /// The time that LLVM's later passes take follows the size of the code, which is the same on every machine.
    fn stays_small(&self) -> Result<&Self> {
        const MOST_BYTES: u64 = 48 << 10;
        self.with_tessel("-O3 -march=x86-64-v3 -c -o small.o")?;
        let bytes = self.folder.path().join("small.o").metadata()?.len();
        ensure!(bytes <= MOST_BYTES, "the object has {bytes} bytes");
        Ok(self)
    }
}

fn ran_fast(line: u32, stderr: &str) -> Result<()> {
    ensure!(Counts::at(line, stderr).fast > 0, "the fast path at line {line} did not run:\n{stderr}");
    Ok(())
}

/// The definition of a function in the IR or in assembly, from the line that starts with `head` to `end`.
fn definition<'a>(text: &'a str, head: &str, end: &str) -> Result<&'a str> {
    let rest = &text[text.find(head).with_context(|| format!("there is no {head} in\n{text}"))?..];
    Ok(rest.split_once(end).map_or(rest, |parts| parts.0))
}

fn has_landing_pads(case: &Case) -> Result<()> {
    let flags = format!("{AARCH64} -mbranch-protection=standard");
    case.with_tessel(&format!(
        "{flags} {COUNTED} -DLIBRARY -mno-outline-atomics -fPIC -shared -nostartfiles -o libproduct.so"
    ))?;
    ensure!(case.run("llvm-readelf-22 -n libproduct.so")?.stdout.contains("BTI"), "the library does not ask for BTI");
    case.plain(&format!("{flags} -L. -lproduct -Wl,-rpath,. -o out"))?;
    let got = case.run("qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu out")?;
    ensure!(got.stdout == "2\n", "it printed {}", got.stdout);
    ran_fast(6, &got.stderr)
}

fn survives_in_a_handler(case: &Case) -> Result<()> {
    for target in ["x86_64-pc-windows-msvc", "wasm32 -fwasm-exceptions"] {
        case.with_tessel(&format!("-O3 --target={target} -mllvm -tessel-force -S -o out.s"))?;
        let assembly = case.read("out.s")?;
        let calls_body = |line: &str| line.trim_start().starts_with("call") && line.contains(".tessel");
        ensure!(assembly.lines().any(calls_body), "the call is gone for {target}:\n{assembly}");
    }
    Ok(())
}

fn is_left_alone_on_a_gpu(case: &Case) -> Result<()> {
    let flags = "-O3 --cuda-device-only --cuda-gpu-arch=sm_70 --cuda-feature=+ptx70 -nocudainc -nocudalib -S";
    case.plain(&format!("{flags} -o plain.s"))?;
    let remarks = case.with_tessel(&format!("{flags} -o out.s"))?;
    ensure!(remarks.contains("is compiled for a GPU"), "{remarks}");
    ensure!(
        !case.read("out.s")?.contains("tessel") && case.read("out.s")?.contains(".entry"),
        "the kernel has changed"
    );
    Ok(())
}

fn keeps_the_interrupt_to_itself(case: &Case) -> Result<()> {
    case.with_tessel("-O3 --target=riscv64-unknown-elf -mllvm -tessel-force -S -o out.s")?;
    let assembly = case.read("out.s")?;
    ensure!(definition(&assembly, "\ntick:", ".Lfunc_end")?.contains("mret"), "the handler returns as a function");
    ensure!(!definition(&assembly, "\ntick.tessel:", ".Lfunc_end")?.contains("mret"), "the body returns as a handler");
    case.with_tessel("-O3 --target=riscv64-unknown-elf -c -o out.o").map(drop)
}

fn links_under_mixed_lto(case: &Case) -> Result<()> {
    for (part, lto) in [(1, ""), (2, "-flto"), (3, "-flto")] {
        case.with_tessel(&format!("{NATIVE} {COUNTED} -DPART={part} {lto} -c -o {part}.o"))?;
    }
    case.run(&format!("clang++-22 {NATIVE} -flto -fuse-ld=lld 1.o 2.o 3.o -o out"))?;
    let got = case.run("./out")?;
    ensure!(got.stdout == "3\n", "it printed {}", got.stdout);
    ran_fast(4, &got.stderr)
}

fn links_without_a_c_library(case: &Case) -> Result<()> {
    let mut rustc = case.compiler("--edition=2024 -Copt-level=3 -Cpanic=abort -Clink-arg=-nostartfiles -o out");
    rustc.env("RUSTC_BOOTSTRAP", "1").arg(format!("-Zllvm-plugins={}", plugin()?.display()));
    run(&mut rustc, HUNG)?.success()?;
    let symbols = case.run("llvm-nm-22 out")?.stdout;
    ensure!(symbols.contains("tessel.scratch.take.reserved") && !symbols.contains(" U "), "{symbols}");
    Ok(())
}
