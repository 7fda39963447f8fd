//! The records of a trace file, each checked against its nest's description.

use std::collections::BTreeMap;
use std::io::BufRead;

use crate::format::{Error, Event, MAX_SITES, Reader, Record};
use crate::{Nest, Role, version1};

pub struct TraceFile<R> {
    reader: Reader<R>,
    indices: BTreeMap<u64, usize>,
    nests: Vec<Nest>,
}

impl<R: BufRead> TraceFile<R> {
    pub fn new(input: R) -> Result<Self, Error> {
        Ok(Self { reader: Reader::new(input)?, indices: BTreeMap::new(), nests: Vec::new() })
    }

    /// The nests that have been described so far.
    pub fn nests(&self) -> &[Nest] {
        &self.nests
    }

    /// The next record, and the index of its nest. Every event's site exists, and no call is [`Record::Logged`].
    pub fn read(&mut self) -> Result<Option<(usize, Record)>, Error> {
        let damaged = |cause: &str| Error::Damaged(cause.into());
        let Some((id, record)) = self.reader.read()? else { return Ok(None) };
        if let Record::Description(text) = &record
            && !self.indices.contains_key(&id)
        {
            let nest: Nest = serde_json::from_str(text).map_err(|error| damaged(&error.to_string()))?;
            if nest.sites.iter().any(|site| !(1..=8).contains(&site.bytes)) {
                return Err(damaged("a cell does not have 1 to 8 bytes"));
            }
            if nest.sites.len() > MAX_SITES {
                return Err(damaged(&format!("a nest has more than {MAX_SITES} loads and stores")));
            }
            self.indices.insert(id, self.nests.len());
            self.nests.push(nest);
        }
        let index = *self.indices.get(&id).ok_or_else(|| damaged("a record comes before its nest's description"))?;
        verified(&self.nests[index], record).map(|record| Some((index, record)))
    }
}

fn verified(nest: &Nest, record: Record) -> Result<Record, Error> {
    let role = |site: u32| nest.sites.get(site as usize).map(|site| &site.role);
    let call = match record {
        Record::Call(call) => call,
        Record::Logged(call) => {
            let has_site = |(event, _): &(Event, u64)| role(event.site).is_some();
            if !call.generated.iter().chain(&call.original).all(has_site) {
                return Err(Error::Damaged("an event has a wrong site".into()));
            }
            version1::summarize(nest, call)
        }
        other => return Ok(other),
    };
    call.generated.verify(|site| matches!(role(site), Some(Role::Generated)))?;
    call.original.verify(|site| !matches!(role(site), None | Some(Role::Generated)))?;
    Ok(Record::Call(call))
}
