//! The records of a trace file, each checked against its nest's description.

use std::collections::BTreeMap;
use std::io::BufRead;

use crate::format::{Error, Reader, Record};
use crate::{Nest, Role};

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

    /// The next record, and the index of its nest. Every event's site exists.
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
            self.indices.insert(id, self.nests.len());
            self.nests.push(nest);
        }
        let index = *self.indices.get(&id).ok_or_else(|| damaged("a record comes before its nest's description"))?;
        if let Record::Call(call) = &record {
            let is_generated = |site: u32| Some(self.nests[index].sites.get(site as usize)?.role == Role::Generated);
            if call.generated.iter().any(|event| is_generated(event.site) != Some(true))
                || call.original.iter().any(|event| is_generated(event.site) != Some(false))
            {
                return Err(damaged("an event has a wrong site"));
            }
        }
        Ok(Some((index, record)))
    }
}
