//! The value-based dependences of a model, and their text.

use std::fmt::{self, Display, Formatter};

use tessel_model::arith::{Cond, Int, Named};
use tessel_model::text::Names;
use tessel_model::{Access, Result, Scop, StatementId, isl};

use super::{Dataflow, Piece, Point, uses};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// From the last write of a cell to a read of it.
    Flow,
    /// From a read to the next write of its cell, unless the reading instance itself writes it.
    Anti,
    /// From one write of a cell to the next.
    Output,
}

/// Each instance of `statement` that satisfies `cond` is paired with the write at `writer`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dependence {
    pub kind: Kind,
    /// The source of an anti dependence, and the sink of any other.
    pub statement: StatementId,
    pub access: Access,
    pub cond: Cond,
    pub writer: Point,
    /// The least and the greatest of sink minus source along each common loop, where they are bounded.
    pub distance: Vec<(Option<i64>, Option<i64>)>,
}

/// Prints one line for each dependence.
pub struct Dependences<'a> {
    scop: &'a Scop,
    pub all: Vec<Dependence>,
}

impl<'a> Dependences<'a> {
    pub fn of(scop: &'a Scop) -> Result<Self> {
        let _span = tracing::debug_span!("dataflow").entered();
        let (flow, mut found) = (Dataflow::new(scop), Self { scop, all: Vec::new() });
        for id in scop.statement_ids() {
            let write = &scop[id].write;
            if !flow.is_possible(&scop[id].domain)? {
                continue;
            }
            for read in uses(&scop[id]).into_iter().filter(|read| scop.is_written(read.array)) {
                found.add(Kind::Flow, id, read, flow.sources(scop, id, read)?)?;
                let mut pieces = flow.next_writes(scop, id, read)?;
                pieces.iter_mut().for_each(|piece| piece.cond = piece.cond.clone() & !super::same_cell(read, write));
                found.add(Kind::Anti, id, read, pieces)?;
            }
            found.add(Kind::Output, id, write, flow.sources(scop, id, write)?)?;
        }
        found.all.sort_by_key(|dependence| dependence.kind);
        Ok(found)
    }

    fn add(&mut self, kind: Kind, statement: StatementId, access: &Access, pieces: Vec<Piece>) -> Result<()> {
        for Piece { cond, writer } in pieces {
            let known = cond.clone() & self.scop.context.clone();
            let Some(writer) = writer else { continue };
            if !isl::is_satisfiable(&known)? {
                continue;
            }
            let gaps = (0..self.scop.common_depth(statement, writer.statement))
                .map(|depth| (Int::counter(depth) - &writer.counters[depth]) * if kind == Kind::Anti { -1 } else { 1 });
            let range = |gap: Int| Ok((isl::least(&gap, &known)?, isl::least(&-gap, &known)?.map(|least| -least)));
            let distance = gaps.map(range).collect::<Result<_>>()?;
            let cond = isl::gist(&cond, &(self.scop[statement].domain.clone() & self.scop.context.clone()))?;
            self.all.push(Dependence { kind, statement, access: access.clone(), cond, writer, distance });
        }
        Ok(())
    }
}

impl Display for Dependences<'_> {
    /// `flow S0[i, k - 1] -> S0[i, k] on C[i] where k >= 1, distance (0, 1)`.
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.all.is_empty() {
            return writeln!(out, "no dependences");
        }
        let names = Names::of(self.scop);
        for Dependence { kind, statement, access, cond, writer, distance } in &self.all {
            let loops = &self.scop[*statement].loops;
            let name = |var| names.var(loops, var);
            let instance = |point: &Point| {
                let counters: Vec<_> = point.counters.iter().map(|value| Named(value, &name).to_string()).collect();
                format!("S{}[{}]", point.statement.0, counters.join(", "))
            };
            let (own, writer) = (instance(&Point::own(self.scop, *statement)), instance(writer));
            match kind {
                Kind::Flow => write!(out, "flow {writer} -> {own}")?,
                Kind::Anti => write!(out, "anti {own} -> {writer}")?,
                Kind::Output => write!(out, "output {writer} -> {own}")?,
            }
            write!(out, " on {}", names.access(loops, access))?;
            if *cond != Cond::TRUE {
                write!(out, " where {}", Named(cond, &name))?;
            }
            writeln!(out, ", distance ({})", distance.iter().map(range).collect::<Vec<_>>().join(", "))?;
        }
        Ok(())
    }
}

fn range(bounds: &(Option<i64>, Option<i64>)) -> String {
    match *bounds {
        (Some(least), Some(greatest)) if least == greatest => least.to_string(),
        (Some(least), Some(greatest)) => format!("{least}..{greatest}"),
        (Some(least), None) => format!(">={least}"),
        (None, Some(greatest)) => format!("<={greatest}"),
        (None, None) => "*".into(),
    }
}
