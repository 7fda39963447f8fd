//! How the loops of the source nest, pieced together from their clones.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use tessel_llvm::cfg::Cfg;
use tessel_llvm::debug::Place;
use tessel_report::Nest;

type Line = (PathBuf, u32);

#[derive(Default)]
pub struct SourceLoops {
    /// For each loop, the loops around it in its own function. A caller's loops make another nest.
    around: BTreeMap<Line, BTreeSet<u32>>,
    /// The depth of the nest under each loop of the latest function. Only looked up, so its order is never seen.
    depths: BTreeMap<usize, usize>,
}

impl SourceLoops {
    pub fn add(&mut self, cfg: &Cfg) {
        self.depths.clear();
        for header in cfg.blocks().filter(|&block| cfg.is_header(block)) {
            let starts: Vec<_> = cfg.loops_around(header).map(|header| cfg.loop_start(header)).collect();
            for (levels, start) in (1..).zip(&starts).filter_map(|(levels, start)| Some((levels, (*start)?))) {
                let depth = self.depths.entry(start.as_raw().addr()).or_default();
                *depth = levels.max(*depth);
            }
            let Some(own) = starts[0].and_then(Place::in_user_code) else { continue };
            let outer = starts[1..].iter().filter_map(|start| start.and_then(Place::in_user_code));
            let outer = outer.filter(|outer| outer.line() < own.line() && outer.function() == own.function());
            self.around.entry((own.file(), own.line())).or_default().extend(outer.map(Place::line));
        }
    }

    pub fn depth(&self, start: Place) -> usize {
        self.depths.get(&start.as_raw().addr()).copied().unwrap_or(0)
    }

    /// Whether `outer` is a loop around `inner`.
    pub fn encloses(&self, outer: &Nest, inner: &Nest) -> bool {
        let around = self.around.get(&(inner.file.clone(), inner.line));
        outer.file == inner.file && around.is_some_and(|lines| lines.contains(&outer.line))
    }

    /// Which remarks to keep, so that none lies inside another. They come in the order of the source.
    /// An optimized loop speaks for those inside it, and silences a refusal of those around it.
    pub fn speakers(&self, nests: &[&Nest]) -> Vec<bool> {
        let around = |nest: &Nest| {
            let lines = self.around.get(&(nest.file.clone(), nest.line)).into_iter().flatten();
            lines.map(|&line| (nest.file.clone(), line)).collect::<Vec<Line>>()
        };
        let around_optimized: BTreeSet<_> =
            nests.iter().filter(|nest| nest.optimized).flat_map(|nest| around(nest)).collect();
        let mut kept = BTreeSet::new();
        let speaks = |nest: &&Nest| {
            let line = (nest.file.clone(), nest.line);
            let is_silenced = !nest.optimized && around_optimized.contains(&line);
            let speaks = !is_silenced && !around(nest).iter().any(|outer| kept.contains(outer));
            kept.extend(speaks.then_some(line));
            speaks
        };
        nests.iter().map(speaks).collect()
    }
}
