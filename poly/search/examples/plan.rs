//! Plans saved SCoPs outside any compiler: `cargo run --release --example plan -- [FLAG]... FILE...`.
//!
//! The flags are `--steps`, `--trace`, `--force` and `--parallel`.

use tessel_cost::Target;
use tessel_model::Scop;
use tessel_search::{Options, plan};
use tessel_transform::normalize::normalize;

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
        let planned = plan(&scop, &Target::default(), &options);
        println!("== {file}: {:.0?}", start.elapsed());
        match planned {
            Ok(plan) if has("--steps") => print!("{}", plan.program),
            Ok(plan) => {
                println!("{}when {}", plan.printed_schedule(), plan.entry);
                plan.reports.iter().for_each(|report| println!("{report}"));
            }
            Err(error) => println!("{error}"),
        }
    }
    Ok(())
}
