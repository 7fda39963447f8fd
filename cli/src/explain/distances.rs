//! A nest's dependences as distance vectors, in the user's names.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;
use tessel_analysis::dataflow::{Dependence, Dependences, Kind};
use tessel_model::text::Names;
use tessel_model::{Result, Scop, Statement, isl};

#[derive(Debug, PartialEq, Serialize)]
pub struct Distance {
    /// Some of `flow`, `anti` and `output`.
    kinds: Vec<&'static str>,
    source: End,
    sink: End,
    /// One for each loop around both ends, outermost first.
    distance: Vec<Range>,
}

#[derive(Debug, PartialEq, Serialize)]
struct End {
    access: String,
    line: u32,
}

/// The sink's counter less the source's. A bound is missing where it grows with the sizes.
#[derive(Debug, PartialEq, Serialize)]
struct Range {
    counter: String,
    least: Option<i64>,
    greatest: Option<i64>,
}

/// The dependences on the nearest write, that end in one of `statements`.
pub fn of(scop: &Scop, statements: &[usize]) -> Result<Vec<Distance>> {
    let names = Names::of(scop);
    let mut all = Vec::<Distance>::new();
    for dependence in isl::with_budget(super::BUDGET, || Dependences::of(scop))?.all {
        let sink = if dependence.kind == Kind::Anti { dependence.writer.statement } else { dependence.statement };
        if !statements.contains(&sink.0) {
            continue;
        }
        let new = Distance::new(scop, &names, &dependence);
        match all
            .iter_mut()
            .find(|old| (&old.source, &old.sink, &old.distance) == (&new.source, &new.sink, &new.distance))
        {
            Some(old) if old.kinds.contains(&new.kinds[0]) => {}
            Some(old) => old.kinds.extend(new.kinds),
            None => all.push(new),
        }
    }
    Ok(all)
}

impl Distance {
    fn new(scop: &Scop, names: &Names, dependence: &Dependence) -> Self {
        let (own, writer) = (&scop[dependence.statement], &scop[dependence.writer.statement]);
        let end = |of: &Statement, access| End { access: names.access(&of.loops, access), line: of.location.line };
        let (own_end, writer_end) = (end(own, &dependence.access), end(writer, &writer.write));
        let (kind, source, sink) = match dependence.kind {
            Kind::Flow => ("flow", writer_end, own_end),
            Kind::Anti => ("anti", own_end, writer_end),
            Kind::Output => ("output", writer_end, own_end),
        };
        let ranges = own.loops.iter().zip(&dependence.distance);
        let ranges = ranges.map(|(&id, &(least, greatest))| Range { counter: scop[id].name.clone(), least, greatest });
        Self { kinds: vec![kind], source, sink, distance: ranges.collect() }
    }

    /// The accesses, the kinds and the distance.
    pub fn columns(&self) -> [String; 3] {
        let list = |part: fn(&Range) -> String| self.distance.iter().map(part).collect::<Vec<_>>().join(", ");
        let distance = match self.distance.len() {
            0 => "no common loop".into(),
            _ => format!("({}) = ({})", list(|range| range.counter.clone()), list(Range::to_string)),
        };
        let (Self { source, sink, .. }, kinds) = (self, self.kinds.join(", "));
        let ends = match source.line == sink.line {
            true => format!("{} -> {}", source.access, sink.access),
            false => format!("{} at line {} -> {} at line {}", source.access, source.line, sink.access, sink.line),
        };
        [ends, kinds, distance]
    }
}

impl Display for Range {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match (self.least, self.greatest) {
            (Some(least), Some(greatest)) if least == greatest => write!(out, "{least}"),
            (Some(least), Some(greatest)) => write!(out, "{least}..{greatest}"),
            (Some(least), None) => write!(out, ">={least}"),
            (None, Some(greatest)) => write!(out, "<={greatest}"),
            (None, None) => write!(out, "any"),
        }
    }
}
