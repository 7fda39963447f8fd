//! What becomes of the items that are recognized.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use anyhow::{Context, Result};
use tessel_model::isl;
use tessel_plr::{Item, json};
use tessel_tools::export;
use tessel_trace::sweep;

use super::largest::Largest;
use super::{Args, Output};

/// How many nests head the trace of a whole program.
const HEADLINES: usize = 3;

/// The isl operations for the arrays of one nest.
const BUDGET: u64 = 10_000_000;

pub enum Sink<'a> {
    Text(&'a mut Output),
    Json(json::Writer<&'a mut Output>),
    /// All items as text, which wait in a file until the largest are known and have been listed.
    Headed(Largest, BufWriter<File>, &'a mut Output),
    /// `--largest` and `--arrays`.
    Ranked(Largest, &'a mut Output),
}

impl<'a> Sink<'a> {
    /// `is_whole_program`: the trace holds a binary's start-up code and libraries too.
    pub fn new(args: &Args, header: Option<&str>, is_whole_program: bool, out: &'a mut Output) -> Result<Self> {
        if let Some(wanted) = args.largest.or(args.arrays.then_some(1)) {
            return Ok(Self::Ranked(Largest::new(wanted), out));
        }
        if args.json {
            return Ok(Self::Json(json::Writer::new(out, header)?));
        }
        header.iter().try_for_each(|header| writeln!(out, "# {header}"))?;
        if !is_whole_program {
            return Ok(Self::Text(out));
        }
        let spool = tempfile::tempfile().context("cannot make a scratch file")?;
        Ok(Self::Headed(Largest::new(HEADLINES), BufWriter::new(spool), out))
    }

    pub fn write(&mut self, items: &[Item]) -> io::Result<()> {
        for item in items {
            match self {
                Self::Text(out) => write!(out, "{item}")?,
                Self::Json(writer) => writer.write(item)?,
                Self::Headed(largest, spool, _) => {
                    largest.add(item);
                    write!(spool, "{item}")?;
                }
                Self::Ranked(largest, _) => largest.add(item),
            }
        }
        Ok(())
    }

    pub fn finish(self, args: &Args) -> Result<()> {
        match self {
            Self::Text(_) => {}
            Self::Json(writer) => writer.finish()?,
            Self::Headed(largest, mut spool, out) => {
                if !largest.nests().is_empty() {
                    writeln!(out, "# The largest nests:")?;
                    largest.write(out, "#   ")?;
                    writeln!(out, "# The whole trace:")?;
                }
                spool.rewind()?;
                io::copy(spool.get_mut(), out)?;
            }
            Self::Ranked(largest, out) if args.arrays => {
                let nest = largest.nests().first().context("the trace has no loop, and so no array")?;
                out.write_all(isl::with_budget(BUDGET, || arrays(&nest.item, args))?.as_bytes())?;
            }
            Self::Ranked(largest, out) if args.json => {
                let mut writer = json::Writer::new(out, None)?;
                largest.nests().iter().try_for_each(|nest| writer.write(&nest.item))?;
                writer.finish()?;
            }
            Self::Ranked(largest, out) => largest.write(out, "")?,
        }
        Ok(())
    }
}

fn arrays(nest: &Item, args: &Args) -> Result<String> {
    let kernel = sweep::recover(nest, &args.sizes)?;
    let scop = match args.format {
        Some(format) => export::everything(&kernel.scop, format)?,
        None => kernel.scop.to_string(),
    };
    Ok(kernel.notes.iter().map(|note| format!("# {note}\n")).chain([scop]).collect())
}
