//! Goes through a trace one call at a time, and keeps for each nest the most telling call.

mod accesses;
mod instances;
mod layout;
mod magnitude;
mod values;
mod window;

use std::io::BufRead;

use layout::Layout;

/// The isl operations for the bounds of one call's statements.
const BUDGET: u64 = 20_000_000;
use tessel_model::{Scop, isl};

use crate::format::{Call, Error, Record};
use crate::recover::{Regularity, recover};
use crate::report::{CallReport, Finding, NestReport, Report};
use crate::{Nest, Subject, TraceFile};

pub fn check(input: impl BufRead) -> Result<Report, Error> {
    let (mut file, mut nests, mut truncated) = (TraceFile::new(input)?, Vec::new(), false);
    loop {
        let (index, record) = match file.read() {
            Ok(Some(next)) => next,
            Ok(None) => break,
            Err(Error::Truncated) => {
                truncated = true;
                break;
            }
            Err(error) => return Err(error),
        };
        let nest = &file.nests()[index];
        match record {
            Record::Description(_) => nests.extend((index == nests.len()).then(|| NestReport::new(nest))),
            Record::Started => nests[index].unfinished = true,
            Record::Skipped(reason) => nests[index].skip(reason),
            Record::Arrivals(count) => nests[index].count_arrivals(count),
            Record::Logged(_) => unreachable!("the file gives a summary in its place"),
            Record::Call(call) => nests[index].add(match &nest.subject {
                Subject::Model(text) => isl::with_budget(BUDGET, || check_scop(nest, text, &call))?,
                Subject::Refusal(_) => observe(nest, &call),
            }),
        }
    }
    Ok(Report::new(nests, truncated))
}

fn check_scop(nest: &Nest, model: &str, call: &Call) -> Result<CallReport, Error> {
    let scop: Scop =
        model.parse().map_err(|error| Error::Damaged(format!("the model of {}: {error}", nest.function)))?;
    let layout = Layout::new(&scop, nest, call)?;
    let (model, arrays) = accesses::compare(&layout, nest, call);
    let origins: Vec<_> = arrays.iter().map(|array| array.map(|array| layout.origin(array))).collect();
    Ok(CallReport {
        parameters: scop.params.iter().cloned().zip(layout.params.iter().copied()).collect(),
        complete: call.complete,
        nest: recover(&nest.sites, &origins, &call.original, |_| true),
        sites: Vec::new(),
        model: Some(model),
        values: Some(if call.complete { values::compare(&layout, nest, call, &arrays) } else { Finding::Unknown }),
    })
}

/// Where the whole nest is irregular, each access is tried alone, which points to those that are at fault.
fn observe(nest: &Nest, call: &Call) -> CallReport {
    let whole = recover(&nest.sites, &[], &call.original, |_| true);
    let suspects = if whole.regularity == Regularity::Irregular { &nest.sites[..] } else { &[] };
    let alone = |index| recover(&nest.sites, &[], &call.original, |site| site == index).regularity;
    let sites = suspects.iter().enumerate().map(|(index, site)| (site.to_string(), alone(index))).collect();
    CallReport { parameters: Vec::new(), complete: call.complete, nest: whole, sites, model: None, values: None }
}
