//! Plans saved SCoPs outside any compiler: `cargo run --release --example plan -- [FLAG]... FILE...`.
//!
//! The flags are `--steps`, `--trace`, `--force` and `--parallel`.

use tessel_poly::machine::{Machine, Options};
use tessel_poly::{model::Scop, normalize::normalize, plan::plan};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (flags, files): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument.starts_with("--"));
    let has = |flag: &str| flags.iter().any(|given| given == flag);
    if has("--trace") {
        tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).without_time().init();
    }
    let options = Options { force: has("--force"), parallel: has("--parallel"), ..Options::default() };
    for file in files {
        let scop = normalize(std::fs::read_to_string(&file)?.parse::<Scop>()?)?;
        let start = std::time::Instant::now();
        let planned = plan(&scop, &Machine::default(), &options);
        println!("== {file}: {:.0?}", start.elapsed());
        match planned {
            Ok(plan) if has("--steps") => print!("{plan}"),
            Ok(plan) => {
                println!("{}when {}", plan.printed_schedule(), plan.entry);
                plan.reports.iter().for_each(|report| println!("{report}"));
            }
            Err(error) => println!("{error}"),
        }
    }
    Ok(())
}
