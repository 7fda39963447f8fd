//! `tessel box`: the inner box of a set, the pieces around it, and the loops that scan them.

mod c;
mod loops;
mod picture;
mod text;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use tessel_analysis::inner_box::{InnerBox, NamedSet, SetError, Side, Split};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Error, isl};

/// Ends the work on a set that is out of reach within seconds.
const BUDGET: u64 = 10_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// A bounded set in isl's notation, such as '[n] -> { [i, j] : 0 <= j <= i < n }'
    set: String,
    /// Give the exact box at this value of a parameter; repeat it for each one
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = parse_value)]
    at: Vec<(String, i64)>,
    /// Split large leftover pieces again, this many times over
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=6))]
    depth: u8,
    /// Print the inclusive corners as JSON
    #[arg(long)]
    json: bool,
    /// Print a C function that calls the macro S at each point
    #[arg(long, conflicts_with = "json")]
    c: bool,
    /// Draw the pieces of a two-dimensional set; every parameter needs a value
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

fn parse_value(text: &str) -> Result<(String, i64)> {
    let (name, value) = text.split_once('=').context("expected a name and a value, as in n=1000")?;
    let value = value.trim().parse().with_context(|| format!("`{value}` is not a 64-bit integer"))?;
    Ok((name.trim().into(), value))
}

pub fn run(args: Args) -> Result<ExitCode> {
    let output = isl::with_budget(BUDGET, || describe(&args)).map_err(|error| match is_over_budget(&error) {
        true => anyhow!(
            "the set is over a limit: it takes more than {BUDGET} of isl's operations; try --at, or less --depth"
        ),
        false => error,
    })?;
    std::io::stdout().write_all(output.as_bytes()).context("cannot write the result")?;
    Ok(ExitCode::SUCCESS)
}

fn is_over_budget(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Error::Budget))
        || matches!(error.downcast_ref(), Some(SetError::Model(Error::Budget)))
}

fn describe(args: &Args) -> Result<String> {
    let set = read_set(args)?;
    let split = Split::of(&set.points, set.counters.len(), args.depth.into())?;
    if split.boxes.is_empty() {
        bail!("the set has no inner box: it has a stride or a division of a counter, or is too thin; try --at");
    }
    let answer = Answer { set, split };
    if let Some(path) = &args.svg {
        std::fs::write(path, picture::draw(&answer)?).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if args.json {
        return Ok(format!("{}\n", answer.json()));
    }
    if args.c { c::function(&answer) } else { text::report(&answer) }
}

fn read_set(args: &Args) -> Result<NamedSet> {
    let set = NamedSet::parse(&args.set)?;
    let dims = set.counters.len();
    ensure!(args.svg.is_none() || dims == 2, "--svg draws two dimensions, but the set has {dims}");
    if args.at.is_empty() && args.svg.is_none() {
        return Ok(set);
    }
    set.at(&args.at).map_err(|error| match &error {
        SetError::MissingParameter(name) => anyhow!("{error}; give it with --at {name}=1000"),
        _ => error.into(),
    })
}

struct Answer {
    set: NamedSet,
    split: Split,
}

impl Answer {
    fn name(&self, var: Var) -> String {
        match var {
            Var::Param(index) => self.set.params[index].clone(),
            Var::Counter(dim) => self.set.counters[dim].clone(),
            Var::Local(local) => match self.split.corner_of(local) {
                Some((index, dim, end)) => {
                    format!("{}_{}{}", self.set.counters[dim], ["lo", "hi"][end], self.number(index))
                }
                None => self.set.counters[local].clone(),
            },
        }
    }

    /// What tells a box from the others, if there are any.
    fn number(&self, index: usize) -> String {
        if self.split.boxes.len() == 1 { String::new() } else { (index + 1).to_string() }
    }

    fn label(&self, index: usize, side: Side) -> String {
        let name = format!("box {}", self.number(index)).trim_end().to_owned();
        match side {
            Side::Inside => name,
            Side::Before(dim) => format!("before {name} in {}", self.set.counters[dim]),
            Side::After(dim) => format!("after {name} in {}", self.set.counters[dim]),
        }
    }

    /// The first box; `boxes` lists them all where there are several.
    fn json(&self) -> Value {
        let boxes: Vec<_> = self.split.boxes.iter().map(|inner| self.box_json(inner)).collect();
        let mut value = boxes[0].clone();
        if boxes.len() > 1 {
            value["boxes"] = boxes.into();
        }
        value
    }

    fn box_json(&self, inner: &InnerBox) -> Value {
        let corner = |value: &Int| value.as_constant().map_or_else(|| self.show(value).into(), Value::from);
        let [lower, upper] = [&inner.lower, &inner.upper].map(|corners| corners.iter().map(corner).collect::<Value>());
        let mut value = json!({ "lower": lower, "upper": upper });
        if inner.when != Cond::TRUE {
            value["when"] = self.show(&inner.when).into();
        }
        value
    }
}
