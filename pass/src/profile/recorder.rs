//! Gathers what became of a function's nests, and then has them instrumented.
//!
//! That comes last, so that the hooks keep no nest from being a SCoP, and the build decides as one without them would.

use inkwell::values::FunctionValue;
use tessel_codegen::guard::{self, Anchors};
use tessel_codegen::profile::{self, Sizes, Watched};
use tessel_llvm::cfg::Cfg;
use tessel_llvm::debug::Place;
use tessel_llvm::ir::{Block, Effects, Kind, Opcode, Value};
use tessel_model::arith::Int;
use tessel_model::{Scop, isl};
use tessel_profile::Site;
use tessel_scop::{Chain, Lifted, Survey};

use super::SEEN_HINT;
use super::keys::Keys;
use crate::driver::{LIFTING_BUDGET, normalized};
use crate::remarks::{self, Remark, Spelling};
use crate::{boundary, names};

/// So many bounds stand for the shape of a nest that has no model.
const MOST_BOUNDS: usize = 6;

pub struct Recorder<'ctx> {
    function: FunctionValue<'ctx>,
    keys: Keys,
    /// Outer nests come first.
    nests: Vec<Nest<'ctx>>,
}

/// What a rewritten chain has beyond its remark.
pub struct Rewritten<'ctx> {
    pub anchors: Anchors<'ctx>,
    pub gain: f64,
    pub is_threaded: bool,
}

struct Nest<'ctx> {
    chain: Chain,
    remark: Remark,
    model: Option<Model>,
    rewritten: Option<Rewritten<'ctx>>,
}

struct Model {
    lifted: Lifted,
    sizes: Vec<Int>,
    names: Vec<String>,
}

impl Model {
    fn lift(survey: &Survey, chain: &Chain) -> Option<Self> {
        let mut lifted =
            isl::with_budget(LIFTING_BUDGET, || tessel_scop::lift(survey, chain, Default::default())).ok()?;
        names::adopt(survey.function, &mut lifted);
        let scop = normalized(&lifted.scop).ok()?;
        let can_probe = lifted.bindings.entry == chain.0[0] && guard::objection(survey.function, &lifted).is_none();
        can_probe.then(|| Self::of(lifted, &scop))
    }

    fn of(lifted: Lifted, scop: &Scop) -> Self {
        let spelling = Spelling::of(&lifted, scop);
        Self {
            names: spelling.names(),
            sizes: spelling.sizes.list.into_iter().map(|size| size.value).collect(),
            lifted,
        }
    }
}

impl<'ctx> Recorder<'ctx> {
    pub fn new(function: FunctionValue<'ctx>) -> Self {
        Self { function, keys: Keys::of(function), nests: Vec::new() }
    }

    /// For a function without loops.
    pub fn mark_handlers(function: FunctionValue) -> bool {
        profile::instrument(function, Vec::new())
    }

    pub fn optimized(&mut self, chain: &Chain, remark: Remark, model: (Lifted, &Scop), rewritten: Rewritten<'ctx>) {
        // The model of deferred updates has sizes that only the nest itself knows.
        let model = model.0.bindings.deferred.is_none().then(|| Model::of(model.0, model.1));
        let rewritten = Some(rewritten);
        self.nests.push(Nest { chain: chain.clone(), remark, model, rewritten });
    }

    /// A refused nest that is the only one in a refused loop of its own function is just more of that nest.
    pub fn refused(&mut self, header: Block, remark: Remark) {
        let keys = &self.keys;
        let Some(own) = keys.get(header).filter(|own| !own.inner.is_empty() && !own.was_seen) else { return };
        let inner_of = |nest: &Nest| keys.get(nest.chain.0[0]).map_or(&[][..], |outer| &outer.inner);
        let source = |remark: &Remark| remark.place.map(|place| place.shown().function());
        if let Some(outer) = self.nests.iter_mut().rfind(|outer| inner_of(outer).contains(&header)) {
            let is_nest = |other: Block| keys.get(other).is_some_and(|other| !other.inner.is_empty());
            let is_beside = |&other: &Block| {
                let is_around = keys.get(other).is_some_and(|other| other.inner.contains(&header));
                other != header && is_nest(other) && !is_around && !own.inner.contains(&other)
            };
            if source(&outer.remark) == source(&remark) && !inner_of(outer).iter().any(is_beside) {
                let line = remark.place.map_or(0, |place| place.shown().line());
                return remarks::add_inner_obstacle(&mut outer.remark.message, line, &remark.message);
            }
        }
        self.nests.push(Nest { chain: Chain(vec![header]), remark, model: None, rewritten: None });
    }

    /// Says whether the function has changed.
    pub fn finish(mut self) -> bool {
        let (cfg, survey) = Cfg::of(self.function).zip(Survey::of(self.function)).expect("the function has loops");
        self.nests.retain(|nest| nest.rewritten.is_some() || profile::can_watch(&cfg, nest.chain.0[0]));
        // It may gain at the shapes that it turns out to have.
        for nest in self.nests.iter_mut().filter(|nest| nest.remark.name == "NoGain") {
            nest.model = boundary::catch(|| Model::lift(&survey, &nest.chain)).ok().flatten();
        }
        let bounds: Vec<_> = self.nests.iter().map(|nest| bounds(&cfg, nest)).collect();
        let watched = self.nests.iter().zip(&bounds).map(|(nest, bounds)| Watched {
            site: self.site(&cfg, nest, bounds),
            headers: &nest.chain.0,
            sizes: nest.model.as_ref().map_or(Sizes::Bounds(bounds.iter().map(|bound| bound.0).collect()), |own| {
                Sizes::Modelled(&own.lifted, &own.sizes)
            }),
            guard: nest.rewritten.as_ref().map(|rewritten| &rewritten.anchors),
        });
        let watched = watched.collect();
        self.nests.iter().flat_map(|nest| &nest.chain.0).for_each(|&header| self.keys.hint(header, SEEN_HINT));
        profile::instrument(self.function, watched)
    }

    fn site(&self, cfg: &Cfg, nest: &Nest, bounds: &[(Value, String)]) -> Site {
        let place = nest.remark.place.map(Place::shown).filter(|place| place.line() > 0);
        let bound_names = || bounds.iter().map(|bound| bound.1.clone()).collect();
        Site {
            host: self.keys.host.clone(),
            keys: nest.chain.0.iter().filter_map(|&header| Some(self.keys.get(header)?.key)).collect(),
            file: place.map(|place| place.file().to_string_lossy().into_owned()).unwrap_or_default(),
            line: place.map_or(0, Place::line),
            function: place.map_or_else(|| self.keys.host.clone(), Place::function),
            kind: nest.remark.name.into(),
            message: nest.remark.message.clone(),
            expected_gain: nest.rewritten.as_ref().map(|own| rounded(own.gain)).filter(|gain| gain.is_finite()),
            sizes: nest.model.as_ref().map_or_else(bound_names, |model| model.names.clone()),
            is_modelled: nest.model.is_some(),
            is_threaded: nest.rewritten.as_ref().is_some_and(|rewritten| rewritten.is_threaded),
            is_leaf: nest.rewritten.is_some() || self.is_leaf(cfg, nest.chain.0[0]),
            versions: Vec::new(),
            tests: Vec::new(),
        }
    }

    fn is_leaf(&self, cfg: &Cfg, header: Block) -> bool {
        let inner = self.keys.get(header).map_or(&[][..], |own| &own.inner);
        let is_plain = |value: Value| {
            let is_call = value.is(Opcode::Call) || value.is(Opcode::Invoke);
            let is_intrinsic = || value.callee_name().is_some_and(|name| name.starts_with("llvm."));
            !is_call || is_intrinsic() || value.calls_library() && value.effects() != Effects::Other
        };
        !self.nests.iter().any(|other| inner.contains(&other.chain.0[0]))
            && blocks(cfg, header).flat_map(Block::instructions).all(is_plain)
    }
}

/// A short decimal comes back from JSON as it went, which a site must if runs are to add up.
fn rounded(gain: f64) -> f64 {
    (gain * 100.0).round() / 100.0
}

fn blocks(cfg: &Cfg, header: Block) -> impl Iterator<Item = Block> {
    cfg.members(cfg.id(header).expect("a nest is reachable")).iter().map(|&block| cfg.block(block))
}

/// The integers that the nest's loops run up to, as far as they are known ahead of it, with their names.
fn bounds(cfg: &Cfg, nest: &Nest) -> Vec<(Value, String)> {
    let outermost = cfg.id(nest.chain.0[0]).expect("a nest is reachable");
    let start = nest.rewritten.as_ref().and_then(|own| cfg.id(own.anchors.start)).unwrap_or(outermost);
    let is_ahead = |value: &Value| {
        let is_earlier = |block| cfg.id(block).is_some_and(|at| at != outermost && cfg.dominates(at, start));
        matches!(value.kind(), Kind::Int(2..=64)) && !value.is_constant() && value.block().is_none_or(is_earlier)
    };
    let uncast = |value: Value| {
        let is_cast = |value: &Value| matches!(value.opcode(), Some(Opcode::ZExt | Opcode::SExt | Opcode::Freeze));
        std::iter::successors(Some(value), |value| is_cast(value).then(|| value.operand(0))).last().unwrap_or(value)
    };
    let mut found = Vec::<(Value, String)>::new();
    for &each in cfg.members(outermost).iter().filter(|&&block| cfg.is_header(block)) {
        let tests = cfg.latches(each).filter_map(|latch| cfg.block(latch).terminator().condition());
        for bound in tests.filter(|test| test.is(Opcode::ICmp)).flat_map(Value::operands).filter(is_ahead).map(uncast) {
            let name = bound_name(bound, cfg.loop_start(each), found.len() + 1);
            let is_new = found.iter().all(|known| known.0 != bound && known.1 != name);
            found.extend((found.len() < MOST_BOUNDS && is_ahead(&bound) && is_new).then_some((bound, name)));
        }
    }
    found
}

/// An instruction's own name is LLVM's, and a parameter's is the source's.
fn bound_name(bound: Value, start: Option<Place>, number: usize) -> String {
    let own = Some(bound.name()).filter(|name| bound.opcode().is_none() && name.starts_with(char::is_alphabetic));
    let by_line = || start.and_then(Place::in_user_code).map(|start| format!("bound at line {}", start.line()));
    bound.variable_names().into_iter().next().or(own).or_else(by_line).unwrap_or_else(|| format!("bound {number}"))
}
