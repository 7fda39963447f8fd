//! `-tessel-profile-generate`: what each call of a nest counts, and its way into the run-time library.
//!
//! ```text
//! marker.current = &tally;
//! if (++tally.calls >= tally.next_sample && enter(site, &tally, &marker, sizes)) goto original;
//! guard: ... a failed test or the new code adds to its outcome ...
//! if (tally.timing) leave(&tally, &marker);
//! marker.current = what it is outside;
//! ```

mod cells;
mod marks;

use std::collections::HashSet;
use std::mem::offset_of;

use inkwell::IntPredicate;
use inkwell::builder::BuilderError;
use inkwell::values::{FunctionValue, PointerValue};
use tessel_llvm::cfg::Cfg;
use tessel_llvm::edit;
use tessel_llvm::emit::{Val, mark_rare};
use tessel_llvm::ir::{Block, Value};
use tessel_model::arith::Int;
use tessel_profile::Site;
use tessel_profile::abi::{self, Marker, Tally};
use tessel_scop::Lifted;

use self::cells::Hooks;
use crate::functions;
use crate::guard::Anchors;
use crate::guard::probe::{Probe, probe};
use crate::platform::Triple;

type Built<T = ()> = Result<T, BuilderError>;

/// A nest to observe, or several behind one guard.
pub struct Watched<'a, 'ctx> {
    /// Its outcomes are filled in here.
    pub site: Site,
    /// Of its outermost loops.
    pub headers: &'a [Block],
    pub sizes: Sizes<'a>,
    pub guard: Option<&'a Anchors<'ctx>>,
}

pub enum Sizes<'a> {
    /// Expressions in a model's parameters.
    Modelled(&'a Lifted, &'a [Int]),
    /// Integers that are known ahead of the nest.
    Bounds(Vec<Value>),
}

/// The library needs Linux. Code for a GPU or for firmware in the same build is left alone.
pub fn can_record(host: FunctionValue) -> bool {
    Triple::of(host).runs_on(&["linux"])
        && tessel_llvm::ir::pointer_bits(host) == 64
        && !functions::is_generated(host)
        && !tessel_llvm::ir::has_attribute(host, "naked")
}

/// Instruments the nests of a function, of which outer ones come first. A function without any still has to note that
/// an exception has left the nests that it called. Says whether anything changed.
pub fn instrument<'ctx>(host: FunctionValue<'ctx>, nests: Vec<Watched<'_, 'ctx>>) -> bool {
    if nests.is_empty() && !marks::has_handlers(host) {
        return false;
    }
    let hooks = Hooks::new(host);
    let work = || {
        let regions = nests.into_iter().map(|nest| watch(&hooks, nest)).collect::<Built<Vec<_>>>()?;
        register(&hooks, &regions)?;
        marks::place(&hooks, &regions)
    };
    work().expect("the builder has a place, and each hook gets the types it takes");
    edit::forget_effects(host);
    true
}

/// An instrumented site.
struct Region<'ctx> {
    text: PointerValue<'ctx>,
    tally: PointerValue<'ctx>,
    start: Block,
    headers: Vec<Block>,
    /// The block after the guard, and those that call `leave`.
    ends: Vec<Block>,
}

impl Region<'_> {
    /// The loops, and whatever lies between the start and them.
    fn blocks(&self, cfg: &Cfg) -> Vec<Block> {
        let start = cfg.id(self.start).expect("a nest is reachable");
        let loops = self.headers.iter().filter_map(|&header| cfg.id(header)).flat_map(|header| cfg.members(header));
        let mut work: Vec<_> = loops.copied().chain(self.ends.iter().filter_map(|&end| cfg.id(end))).collect();
        let mut found = HashSet::from([start]);
        while let Some(block) = work.pop() {
            if cfg.dominates(start, block) && found.insert(block) {
                work.extend(cfg.predecessors(block));
            }
        }
        cfg.blocks().filter(|block| found.contains(block)).map(|block| cfg.block(block)).collect()
    }
}

fn watch<'ctx>(hooks: &Hooks<'ctx>, mut nest: Watched<'_, 'ctx>) -> Built<Region<'ctx>> {
    let (start, fallback) = match nest.guard {
        Some(guard) => (guard.start, guard.fallback),
        None => ahead_of(hooks.host, nest.headers[0]),
    };
    if let Some(guard) = nest.guard {
        nest.site.versions = number_versions(hooks, guard)?;
        nest.site.tests = guard.failures.iter().map(|failure| failure.1.clone()).collect();
    }
    let (text, tally) = (hooks.text_of(&nest.site), hooks.new_tally(nest.site.outcomes()));
    let mut region = Region { text, tally, start, headers: nest.headers.into(), ends: Vec::new() };
    if let Some(guard) = nest.guard {
        count_outcomes(hooks, guard, tally, nest.site.versions.len())?;
        region.ends.push(guard.passed);
    }
    count_calls(hooks, &region, &nest.sizes, fallback)?;
    if nest.site.is_leaf {
        leave_at_exits(hooks, &mut region)?;
    }
    Ok(region)
}

/// Whether the edges into a loop can be given a block of their own, as [`instrument`] needs.
pub fn can_watch(cfg: &Cfg, header: Block) -> bool {
    edit::can_split_predecessors(header, &entering(cfg, header))
}

fn entering(cfg: &Cfg, header: Block) -> Vec<Block> {
    let header = cfg.id(header).expect("a nest is reachable");
    let outside = cfg.predecessors(header).iter().filter(|&&from| !cfg.contains(header, from));
    outside.map(|&from| cfg.block(from)).collect()
}

fn survey(host: FunctionValue) -> Cfg {
    Cfg::of(host).expect("the host has a nest")
}

/// Two new blocks on the way into a loop. The second has no phis.
fn ahead_of(host: FunctionValue, header: Block) -> (Block, Block) {
    split_twice(header, &entering(&survey(host), header))
}

fn split_twice(block: Block, predecessors: &[Block]) -> (Block, Block) {
    let first = edit::split_predecessors(block, predecessors);
    (first, edit::split_predecessors(block, &[first]))
}

/// Replaces the jump that ends a block, and at which the builder stands, with a branch that goes to `rare` if `test` holds.
fn divert(hooks: &Hooks, block: Block, test: inkwell::values::IntValue, rare: Block) -> Built {
    let (jump, usual) = (block.terminator(), block.successors()[0]);
    mark_rare(Val::of(hooks.builder.build_conditional_branch(test, rare.as_basic(), usual.as_basic())?));
    jump.as_instruction().expect("a jump").erase_from_basic_block();
    Ok(())
}

fn count_calls<'ctx>(hooks: &Hooks<'ctx>, region: &Region<'ctx>, sizes: &Sizes, fallback: Block) -> Built {
    let (usual, builder) = (region.start.successors()[0], &hooks.builder);
    let enter = |sizes: PointerValue<'ctx>| {
        let block = hooks.new_block(usual);
        let is_turn = hooks.call(abi::ENTER, true, &[region.text, region.tally, hooks.marker, sizes])?;
        let is_turn = Value::of(is_turn).as_basic().into_int_value();
        let is_turn = builder.build_int_compare(IntPredicate::NE, is_turn, is_turn.get_type().const_zero(), "")?;
        builder.build_conditional_branch(is_turn, fallback.as_basic(), usual.as_basic())?;
        Built::Ok(block)
    };
    let sampled = match *sizes {
        Sizes::Modelled(lifted, sizes) => {
            let out = hooks.frame_words(sizes.len())?;
            let (found, not_found) = (enter(out)?, enter(out.get_type().const_null())?);
            probe(hooks.host, lifted, &Probe { sizes, out, fallback, found, not_found })?
        }
        Sizes::Bounds(ref bounds) => {
            let out = hooks.frame_words(bounds.len())?;
            let block = enter(out)?;
            hooks.at_start(block);
            for (index, &bound) in bounds.iter().enumerate() {
                let bound = edit::build_freeze(builder, bound).as_basic().into_int_value();
                hooks.store(out, 8 * index, builder.build_int_cast_sign_flag(bound, hooks.word(), true, "")?)?;
            }
            block
        }
    };
    hooks.at_end(region.start);
    let calls = hooks.increment(hooks.field(region.tally, offset_of!(Tally, calls))?)?;
    let next = hooks.load(region.tally, offset_of!(Tally, next_sample))?;
    divert(hooks, region.start, builder.build_int_compare(IntPredicate::UGE, calls, next, "")?, sampled)
}

/// Makes each version of the new code store its number when it is entered, and returns their names. A body hands its
/// call on to a version, which is a new function of the same type.
fn number_versions<'ctx>(hooks: &Hooks<'ctx>, guard: &Anchors<'ctx>) -> Built<Vec<String>> {
    let Some(body) = guard.body else { return Ok(vec![version_name("")]) };
    let mut versions = vec![body];
    let mut next = 0;
    while let Some(&version) = versions.get(next) {
        let calls = version.get_basic_block_iter().flat_map(|block| Block::of(block).instructions());
        for callee in calls.filter_map(Value::callee) {
            let is_version = functions::is_generated(callee) && callee.get_type() == version.get_type();
            versions.extend((is_version && !versions.contains(&callee)).then_some(callee));
        }
        hooks.at_start(Block::of(version.get_first_basic_block().expect("a body")));
        hooks.store(hooks.marker, offset_of!(Marker, version), hooks.word().const_int(next as u64, false))?;
        next += 1;
    }
    Ok(versions.iter().map(|version| version_name(&version.get_name().to_string_lossy())).collect())
}

/// The `avx2` of `f.tessel.avx2.7`.
fn version_name(symbol: &str) -> String {
    let suffix = symbol.rsplit_once(".tessel").map_or("", |parts| parts.1);
    let words: Vec<_> = suffix.split('.').filter(|word| word.contains(|c: char| !c.is_ascii_digit())).collect();
    if words.is_empty() { "main".into() } else { words.join(" ") }
}

fn count_outcomes<'ctx>(hooks: &Hooks<'ctx>, guard: &Anchors, tally: PointerValue<'ctx>, versions: usize) -> Built {
    for (index, (failed, _)) in guard.failures.iter().enumerate() {
        hooks.at_end(*failed);
        hooks.increment(hooks.field(tally, size_of::<Tally>() + 8 * (versions + index))?)?;
    }
    hooks.at_end(guard.passed);
    // A nest in a signal handler may have stored its own version since.
    let (version, count) = (hooks.load(hooks.marker, offset_of!(Marker, version))?, versions as u64);
    let version = hooks.builder.build_int_unsigned_rem(version, hooks.word().const_int(count, false), "")?;
    hooks.increment(hooks.word_at(hooks.field(tally, size_of::<Tally>())?, version)?).map(drop)
}

fn leave_at_exits<'ctx>(hooks: &Hooks<'ctx>, region: &mut Region<'ctx>) -> Built {
    let blocks = region.blocks(&survey(hooks.host));
    let mut seen: HashSet<_> = blocks.iter().copied().collect();
    let exits: Vec<_> = blocks.iter().flat_map(|block| block.successors()).filter(|&exit| seen.insert(exit)).collect();
    for exit in exits.into_iter().filter(|&exit| !marks::is_dead_end(exit)) {
        let leaving: Vec<_> = blocks.iter().copied().filter(|block| block.successors().contains(&exit)).collect();
        if !edit::can_split_predecessors(exit, &leaving) {
            continue;
        }
        let (test, after) = split_twice(exit, &leaving);
        let timed = hooks.new_block(after);
        hooks.call(abi::LEAVE, false, &[region.tally, hooks.marker])?;
        hooks.builder.build_unconditional_branch(after.as_basic())?;
        hooks.at_end(test);
        let timing = hooks.load(region.tally, offset_of!(Tally, timing))?;
        let is_timed = hooks.builder.build_int_compare(IntPredicate::NE, timing, hooks.word().const_zero(), "")?;
        divert(hooks, test, is_timed, timed)?;
        region.ends.push(timed);
    }
    Ok(())
}

/// Names the sites when their module is loaded, so that the profile also knows those that never run.
fn register<'ctx>(hooks: &Hooks<'ctx>, regions: &[Region<'ctx>]) -> Built {
    if regions.is_empty() {
        return Ok(());
    }
    let constructor = functions::add_at_start(hooks.host, "tessel.profile.register");
    hooks.builder.position_at_end(hooks.host.get_type().get_context().append_basic_block(constructor, ""));
    hooks.builder.unset_current_debug_location();
    regions.iter().try_for_each(|region| hooks.call(abi::REGISTER, false, &[region.text]).map(drop))?;
    hooks.builder.build_return(None).map(drop)
}
