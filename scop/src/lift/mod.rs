//! Lifting: from the SSA form of a chain of nests to the model.
//!
//! An attempt may learn that it took too much for granted, or that it can take more: a branch is dead, a load
//! cannot be hoisted, a value does wrap. It then notes the lesson and starts again.

mod ahead;
mod alternatives;
mod arrays;
mod assume;
mod cells;
mod conditions;
mod divisions;
mod expressions;
mod extent;
mod extremes;
mod facts;
mod fetch;
mod finish;
mod gathers;
mod hints;
mod integers;
mod invariants;
mod locals;
mod loops;
mod names;
mod operations;
mod overlap;
mod picks;
mod pieces;
mod pivots;
mod precautions;
mod quotients;
mod rounding;
mod rows;
mod running;
mod shape;
mod statements;
mod symbols;
mod tolerance;
mod transfers;
mod turns;
mod windows;

use std::collections::{HashMap, HashSet};

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::{self, Kind, Opcode, Value};
use tessel_model::Scop;
use tessel_model::arith::{Cond, Int};

use self::extent::{Extents, Space};
use self::integers::{Affine, Need, Needs, Number};
use self::invariants::Invariants;

use self::symbols::Symbols;
pub use self::windows::{Steps, Windows};
use crate::detect::{Part, Scope};
use crate::guard::Reason;
use crate::path::{Choice, Path};
use crate::region::{Edge, Region};
use crate::{Bindings, Cause, Chain, Guard, Obstacle, Refusal, Survey, limits};

pub struct Lifted {
    pub scop: Scop,
    pub bindings: Bindings,
    pub guard: Guard,
    /// The model is of a kind with which the planner can do less, so the nests inside deserve a try of their own.
    pub is_last_resort: bool,
    /// Those whose tests would be linear if their steps were known.
    pub windows: Windows,
}

/// What the user of a model wants of it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wishes<'a> {
    /// Without this, what is too small to gain from is refused before any isl work.
    pub forced: bool,
    /// The model must name every access of the nest, as a trace does.
    pub every_access: bool,
    /// The model may be of a part that runs ahead of the nest. That needs a static buffer.
    pub may_run_ahead: bool,
    /// The model need only hold for these steps of its windows.
    pub steps: &'a [(Value, i64)],
}

/// Models a chain.
pub fn lift(survey: &Survey, chain: &Chain, wishes: Wishes) -> Result<Lifted, Refusal> {
    let forced = wishes.forced;
    let with_steps = |lessons: Lessons| Lessons { steps: wishes.steps.into(), ..lessons };
    let refusal = match attempts(survey, chain, forced, with_steps(Lessons::default())) {
        Err(refusal) => refusal,
        lifted => return lifted,
    };
    let mut tries = second_tries(survey, chain, &refusal.obstacle, wishes).into_iter();
    tries.find_map(|lessons| attempts(survey, chain, forced, with_steps(lessons)).ok()).ok_or(refusal)
}

/// The other ways to model a chain that has met an obstacle, the best first.
fn second_tries(survey: &Survey, chain: &Chain, obstacle: &Obstacle, wishes: Wishes) -> Vec<Lessons> {
    if !obstacle.is_local() {
        return Vec::new();
    }
    // The path around an empty inner loop can hide that its bound and its pointers are invariant.
    let bypasses = Some(survey.bypasses(chain)).filter(|dead| !dead.is_empty());
    let without_bypasses = |lessons: &Lessons| bypasses.clone().map(|dead| Lessons { dead, ..lessons.clone() });
    let is_irregular = matches!(obstacle, Obstacle::Bound(_) | Obstacle::Subscript(_));
    let mut tries = Vec::new();
    tries.extend(without_bypasses(&Lessons::default()).filter(|_| is_irregular || *obstacle == Obstacle::PointerValue));
    let (&[nest], false) = (&chain.0[..], wishes.every_access) else { return tries };
    if is_irregular || *obstacle == Obstacle::EarlyExit {
        tries.push(Lessons { follows_data: true, ..Lessons::default() });
    }
    if !wishes.may_run_ahead {
        return tries;
    }
    let only = |part| Lessons { part: Some(part), without_facts: true, ..Lessons::default() };
    if let Some(update) = survey.update_part(survey.id(nest)).map(only) {
        tries.extend([false, true].map(|rows_are_innermost| Lessons { rows_are_innermost, ..update.clone() }));
    }
    if let Some(kernels) = survey.pure_part(survey.id(nest)).map(only) {
        tries.extend([Some(kernels.clone()), without_bypasses(&kernels)].into_iter().flatten());
    }
    tries
}

fn attempts(survey: &Survey, chain: &Chain, forced: bool, mut lessons: Lessons) -> Result<Lifted, Refusal> {
    let given = lessons.clone();
    for _ in 0..limits::ATTEMPTS.most {
        let region =
            Region::new(survey, chain, &lessons.dead, lessons.groups.keys().copied().collect(), lessons.part.clone())?;
        if region.part.is_some() {
            lessons.pinned.extend(ahead::loads_changed_by_calls(&region));
        }
        match Lifter::new(&region, &mut lessons).run(forced) {
            Ok(lifted) => return Ok(lifted),
            Err(Halt::Refused(_)) if !lessons.facts.is_empty() => {
                return attempts(survey, chain, forced, Lessons { without_facts: true, ..given });
            }
            Err(Halt::Refused(refusal)) => {
                tracing::trace!(?lessons, "not lifted: {refusal}");
                return Err(refusal);
            }
            Err(Halt::Again) => tracing::trace!(?lessons, "lifting again"),
        }
    }
    Err(Obstacle::Limit(limits::ATTEMPTS).into())
}

#[derive(Debug, Clone, Default)]
struct Lessons {
    /// The data may give subscripts, and end loops. That is a last resort, for the planner can do less with those.
    follows_data: bool,
    /// The loops that the data may end.
    running: HashSet<BlockId>,
    /// Only this part of the nest is modelled.
    part: Option<Part>,
    /// The innermost loop of an elimination's update goes down a column.
    rows_are_innermost: bool,
    /// Edges that the assumptions rule out.
    dead: HashSet<Edge>,
    /// Those of them that a scan of the data rules out.
    facts: HashSet<Edge>,
    /// The tests of the data stay in the model.
    without_facts: bool,
    /// Instructions that the guard cannot run ahead of the nest.
    pinned: HashSet<Value>,
    /// Instructions that need their exact model, with no assumption.
    exact: HashSet<Value>,
    /// Pairs of a lower and an upper bound whose difference is a stride.
    spans: Vec<[Value; 2]>,
    /// The operands of the quotients that have not cancelled. Their remainders are exact too.
    divided: HashSet<Vec<Value>>,
    /// Sizes that stand for all loads from their cells.
    reloaded: Vec<Value>,
    /// The loops that run in groups, each with the division that gives the group.
    groups: HashMap<BlockId, Value>,
    steps: Steps,
}

enum Halt {
    Refused(Refusal),
    Again,
}

impl<T: Into<Refusal>> From<T> for Halt {
    fn from(refusal: T) -> Self {
        Self::Refused(refusal.into())
    }
}

type Lift<T> = Result<T, Halt>;

/// Where something happens: in a loop, on a path through its body, at a position in program order.
#[derive(Debug, Clone)]
pub struct Site {
    scope: Scope,
    path: Path,
    slot: usize,
}

/// A need of something that the model uses.
struct Commitment {
    need: Need,
    site: Site,
    origin: Value,
    /// It is assumed even for parameters with which its site is never reached.
    outright: bool,
}

#[derive(Default)]
struct Memo {
    /// Conditions that these results take for granted.
    facts: Vec<(Value, bool)>,
    numbers: HashMap<Value, Affine<(Number, Needs)>>,
    choices: HashMap<Choice, Affine<(Cond, Needs)>>,
    lasts: HashMap<BlockId, Result<loops::Last, Obstacle>>,
}

struct Lifter<'a> {
    region: &'a Region<'a>,
    lessons: &'a mut Lessons,
    invariants: Invariants<'a>,
    pointer_bits: u32,
    /// The objects from which the SCoP loads varying pointers.
    tables: Vec<Value>,
    row_fields: Vec<rows::RowField>,
    symbols: Symbols,
    hints: Vec<hints::Hint>,
    windows: Windows,
    open: Vec<quotients::Open>,
    /// Pairs of a load and the size that it is taken to give.
    reloads: Vec<(Value, Value)>,
    memo: Memo,
    /// The phis whose steps are being worked out.
    pending: Vec<Value>,
    /// The loads whose addresses the data picks from two.
    picked: Vec<Value>,
    picked_rows: Vec<picks::Picked>,
    /// The phis that are the pointer in an entry of a table, after an exchange.
    exchanged_rows: HashMap<Value, Int>,
    nesting: usize,
    fuel: usize,
    commitments: Vec<Commitment>,
    extents: Extents,
    guard: Guard,
}

impl<'a> Lifter<'a> {
    fn new(region: &'a Region<'a>, lessons: &'a mut Lessons) -> Self {
        let invariants = Invariants::of(region, &lessons.pinned);
        let loads_row = |&&value: &&Value| {
            value.is(Opcode::Load) && value.kind() == Kind::Pointer && !invariants.is_invariant(value)
        };
        let objects = |load: &Value| {
            let pointer = load.operand(0);
            let varies = !invariants.is_invariant(pointer);
            invariants.roots(pointer).into_iter().map(|root| root.0).filter(move |_| varies)
        };
        Self {
            tables: region.instructions.iter().filter(loads_row).flat_map(objects).collect(),
            pointer_bits: ir::pointer_bits(region.survey.function),
            region,
            lessons,
            invariants,
            row_fields: Vec::new(),
            symbols: Symbols::default(),
            hints: Vec::new(),
            windows: Windows::default(),
            open: Vec::new(),
            reloads: Vec::new(),
            memo: Memo::default(),
            pending: Vec::new(),
            picked: Vec::new(),
            picked_rows: Vec::new(),
            exchanged_rows: HashMap::new(),
            nesting: 0,
            fuel: 40 * limits::INSTRUCTIONS.most,
            commitments: Vec::new(),
            extents: Extents::new(Cond::TRUE),
            guard: Guard::default(),
        }
    }

    fn run(mut self, forced: bool) -> Lift<Lifted> {
        if self.region.is_deferred() {
            return self.elimination(forced);
        }
        self.control(forced)?;
        let locals = if self.region.part.is_some() { Vec::new() } else { self.locals()? };
        let mut body = self.statements()?;
        self.learn_spans()?;
        self.close_quotients(&body)?;
        self.settle_context()?;
        self.drop_dead(&mut body)?;
        self.assume_filled(&body)?;
        let mut arrays = self.arrays(&mut body, &locals)?;
        self.guard.scans = self.scans(&body, &arrays)?;
        self.guard.tolerance = self.tolerance(&body);
        self.bound_gathers(&body, &arrays)?;
        self.test_commitments()?;
        self.test_steps();
        body.ahead = self.plan_ahead(&mut body, forced)?;
        self.protect(&body, &mut arrays)?;
        if let Some(ahead) = &mut body.ahead {
            self.watch(ahead, &arrays)?;
        }
        // An evaluation that was cut short may have left out what another one relies on.
        if self.fuel == 0 {
            return Err(Obstacle::Limit(limits::INSTRUCTIONS).into());
        }
        self.finish(body, arrays)
    }

    /// Bounds the work on one attempt, whatever the shape of the code.
    fn spend(&mut self) -> Affine<()> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Cause::Nonlinear)?;
        Ok(())
    }

    fn site(&self, value: Value) -> Site {
        let block = self.region.home(value).expect("an instruction of the region");
        let slot = self.region.slot(value).expect("an instruction of the region");
        Site { scope: self.region.scope_of(block), path: self.region.path(block).clone(), slot }
    }

    fn site_before(&self, header: BlockId) -> Site {
        let own = self.region.loop_at(header);
        Site { scope: own.parent, path: own.entry.clone(), slot: own.before }
    }

    /// The site's path, and the paths to the loops around it, outermost first.
    fn paths(&self, site: &Site) -> Vec<Path> {
        let mut paths: Vec<_> =
            self.region.around(site.scope).map(|header| self.region.loop_at(header).entry.clone()).collect();
        paths.reverse();
        paths.push(site.path.clone());
        paths
    }

    /// The iterations in which a site is reached, or would be for some data.
    fn space(&mut self, site: &Site) -> Result<Space, Obstacle> {
        let space = Space { lasts: self.lasts(site.scope)?, condition: self.reached(site) };
        if space.is_wild() { Err(Obstacle::Bound(Cause::Scattered)) } else { Ok(space) }
    }

    /// The last value of each counter of a scope, outermost first.
    fn lasts(&mut self, scope: Scope) -> Result<Vec<Int>, Obstacle> {
        let (region, mut lasts) = (self.region, Vec::new());
        for header in region.around(scope) {
            let last = self.last(header)?;
            lasts.extend([last.value].into_iter().chain(last.group));
        }
        lasts.reverse();
        Ok(lasts)
    }

    fn reached(&mut self, site: &Site) -> Cond {
        Cond::all(self.paths(site).iter().map(|path| self.at_most(path)).collect::<Vec<_>>())
    }

    fn is_predicated(&mut self, site: &Site) -> bool {
        self.running(site.scope).is_some() || self.paths(site).iter().any(|path| self.depends_on_data(path))
    }

    fn commit(&mut self, needs: Needs, site: &Site, origin: Value) {
        for need in needs {
            let site = need.at.map_or_else(|| site.clone(), |block| self.site(self.region.terminator(block)));
            let need = Need { holds: self.for_any_row(self.at_both_ends(need.holds, &site)), ..need };
            let is_known = |known: &Commitment| {
                known.need == need && known.site.scope == site.scope && site.path.implies(&known.site.path)
            };
            if !self.commitments.iter().any(is_known) {
                self.commitments.push(Commitment {
                    outright: matches!(need.reason, Reason::Multiple | Reason::Quotient | Reason::Definition),
                    need,
                    site,
                    origin,
                });
            }
        }
    }
}
