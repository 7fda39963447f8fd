//! What the checker found, as data and as text.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::format::GUARD_FAILED;
use crate::recover::{Recovered, Regularity};
use crate::{Nest, Subject};

#[derive(Debug, Clone, Serialize)]
pub struct Report {
    version: u32,
    /// In the order of the source.
    pub nests: Vec<NestReport>,
    /// The trace ends in the middle of a record.
    pub truncated: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct NestReport {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub verdict: Verdict,
    /// Why the nest has no model.
    refusal: Option<String>,
    /// `None` if some process did not exit in order.
    arrivals: Option<u64>,
    traced: u64,
    /// Why calls were not traced to their end.
    skipped: Vec<String>,
    /// The program died during a traced call.
    pub(crate) unfinished: bool,
    /// The first call with a mismatch, or else the largest.
    call: Option<CallReport>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Refused,
    NotExercised,
    Passed,
    Mismatch,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct CallReport {
    pub parameters: Vec<(String, i64)>,
    pub complete: bool,
    pub nest: Recovered,
    /// Each access alone, if the nest is irregular.
    pub sites: Vec<(String, Regularity)>,
    pub model: Option<Finding>,
    pub values: Option<Finding>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "finding", content = "detail", rename_all = "lowercase")]
pub(crate) enum Finding {
    Same(String),
    /// With the first event that differs.
    Differs(String),
    /// The original's events stop early, and nothing differs before that.
    Unknown,
}

impl Default for Report {
    fn default() -> Self {
        Self::new(Vec::new(), false)
    }
}

impl Report {
    pub(crate) fn new(mut nests: Vec<NestReport>, truncated: bool) -> Self {
        for nest in &mut nests {
            let known = nest.traced.max((nest.unfinished || !nest.skipped.is_empty()).into());
            nest.arrivals = nest.arrivals.filter(|&arrivals| arrivals >= known);
        }
        nests.retain(|nest| nest.refusal.is_none() || nest.arrivals != Some(0));
        nests.sort_by(|a, b| (&a.file, a.line, &a.function).cmp(&(&b.file, b.line, &b.function)));
        Self { version: 1, nests, truncated }
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.nests.iter().filter(|nest| nest.verdict == verdict).count()
    }

    /// Whether some SCoP passed, and so did each that the program came to.
    pub fn is_thorough(&self) -> bool {
        self.count(Verdict::Passed) > 0 && self.unchecked().next().is_none()
    }

    /// The SCoPs that the program came to and that were not checked, or not in their largest call.
    pub fn unchecked(&self) -> impl Iterator<Item = &NestReport> {
        self.nests.iter().filter(|nest| nest.is_missed() || nest.limit().is_some())
    }

    /// Whether the program died in a traced call, or its trace was cut.
    pub fn is_cut_short(&self) -> bool {
        self.truncated || self.nests.iter().any(|nest| nest.unfinished)
    }
}

impl NestReport {
    pub(crate) fn new(nest: &Nest) -> Self {
        let refusal = if let Subject::Refusal(reason) = &nest.subject { Some(reason.clone()) } else { None };
        Self {
            function: nest.function.clone(),
            file: nest.file.clone(),
            line: nest.line,
            verdict: if refusal.is_some() { Verdict::Refused } else { Verdict::NotExercised },
            refusal,
            arrivals: None,
            traced: 0,
            skipped: Vec::new(),
            unfinished: false,
            call: None,
        }
    }

    /// `FILE:LINE: FUNCTION`
    pub fn label(&self) -> String {
        if self.line == 0 { self.function.clone() } else { format!("{}:{}: {}", self.file, self.line, self.function) }
    }

    fn is_missed(&self) -> bool {
        self.verdict == Verdict::NotExercised && self.arrivals != Some(0)
    }

    /// What kept a call of a SCoP from being checked, though its guard had passed.
    pub fn limit(&self) -> Option<&str> {
        let reason = self.skipped.iter().find(|reason| !reason.starts_with(GUARD_FAILED));
        reason.filter(|_| self.refusal.is_none()).map(String::as_str)
    }

    pub(crate) fn count_arrivals(&mut self, count: u64) {
        self.arrivals = Some(self.arrivals.unwrap_or(0).saturating_add(count));
    }

    pub(crate) fn skip(&mut self, reason: String) {
        self.unfinished = false;
        if !self.skipped.contains(&reason) {
            self.skipped.push(reason);
        }
    }

    pub(crate) fn add(&mut self, call: CallReport) {
        (self.traced, self.unfinished) = (self.traced + 1, false);
        let rank = |call: &CallReport| (call.verdict(), call.nest.accesses);
        if self.verdict != Verdict::Mismatch && self.call.as_ref().is_none_or(|kept| rank(kept) < rank(&call)) {
            (self.verdict, self.call) = (call.verdict(), Some(call));
        }
    }
}

impl CallReport {
    fn verdict(&self) -> Verdict {
        match (&self.model, &self.values) {
            _ if !self.nest.faithful => Verdict::Mismatch,
            (Some(Finding::Differs(_)), _) | (_, Some(Finding::Differs(_))) => Verdict::Mismatch,
            (Some(Finding::Same(_)), Some(Finding::Same(_))) => Verdict::Passed,
            (None, _) => Verdict::Refused,
            _ => Verdict::NotExercised,
        }
    }
}

/// `1 load`, `2 loads`
pub(crate) fn counted(count: u64, noun: &str) -> String {
    let ending = if noun.ends_with(['s', 'h']) { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

impl Display for Report {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (unreached, reached): (Vec<_>, Vec<_>) = self.nests.iter().partition(|nest| nest.arrivals == Some(0));
        reached.iter().try_for_each(|nest| writeln!(out, "{nest}"))?;
        for nest in &unreached {
            writeln!(out, "{}: not exercised: the program never came here", nest.label())?;
        }
        if !unreached.is_empty() {
            writeln!(out)?;
        }
        if self.truncated {
            writeln!(out, "{}", crate::format::Error::Truncated)?;
        }
        for nest in self.unchecked() {
            let reason = nest.limit().or(nest.skipped.first().map(String::as_str)).unwrap_or("no call came to its end");
            writeln!(out, "NOT CHECKED: {}: {reason}", nest.label())?;
        }
        let [passed, wrong, idle, refused] =
            [Verdict::Passed, Verdict::Mismatch, Verdict::NotExercised, Verdict::Refused].map(|kind| self.count(kind));
        writeln!(out, "{passed} passed, {wrong} failed, {idle} not exercised, {refused} not optimized")
    }
}

impl Display for NestReport {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}: ", self.label())?;
        match self.verdict {
            Verdict::Passed => writeln!(out, "passed"),
            Verdict::Mismatch => writeln!(out, "MISMATCH"),
            Verdict::NotExercised => writeln!(out, "not exercised"),
            Verdict::Refused => writeln!(out, "not optimized: {}", self.refusal.as_deref().unwrap_or_default()),
        }?;
        match self.arrivals {
            Some(arrivals) => writeln!(out, "  calls: {} traced of {arrivals}", self.traced)?,
            None => writeln!(out, "  calls: {} traced", self.traced)?,
        }
        self.skipped.iter().try_for_each(|reason| writeln!(out, "  skipped: {reason}"))?;
        if self.unfinished {
            writeln!(out, "  the program died here, in the generated code or in the original after it")?;
        }
        self.call.iter().try_for_each(|call| call.fmt(out))
    }
}

impl Display for CallReport {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if !self.parameters.is_empty() {
            let parameters: Vec<_> = self.parameters.iter().map(|(name, value)| format!("{name} = {value}")).collect();
            writeln!(out, "  parameters: {}", parameters.join(", "))?;
        }
        let Recovered { accesses, regularity, text, lines, faithful, is_partial } = &self.nest;
        let first = if self.complete && !is_partial { "" } else { "the first " };
        writeln!(out, "  trace: {first}{}, {regularity}", counted(*accesses, "access"))?;
        let shown = if *regularity == Regularity::Irregular { 8 } else { usize::MAX }.min(text.lines().count());
        text.lines().take(shown).try_for_each(|line| writeln!(out, "    {line}"))?;
        if *lines > shown {
            writeln!(out, "    ... and {}", counted((lines - shown) as u64, "more line"))?;
        }
        if !faithful {
            writeln!(out, "  MISMATCH: this nest does not expand to the trace")?;
        }
        self.sites.iter().try_for_each(|(site, regularity)| writeln!(out, "  {site} alone: {regularity}"))?;
        self.model.iter().try_for_each(|finding| writeln!(out, "  model: {finding}"))?;
        self.values.iter().try_for_each(|finding| writeln!(out, "  generated code: {finding}"))
    }
}

impl Display for Regularity {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Affine => "regular and affine",
            Self::Polynomial => "regular and polynomial",
            Self::Irregular => "irregular",
            Self::Short => "too few to show a pattern",
        })
    }
}

impl Display for Finding {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Same(detail) => out.write_str(detail),
            Self::Differs(detail) => write!(out, "MISMATCH: {detail}"),
            Self::Unknown => out.write_str("not decided, since the trace stops early"),
        }
    }
}
