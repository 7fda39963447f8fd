//! The widening pass: makes the points of each block go through its body together, whatever that body holds.
//!
//! ```text
//! abreast j, 8 points in 4 lanes            s[0 + lane] = 0;  s[4 + lane] = 0
//!   s = 0                                   for k in j..n
//!   for k in j..n                    =>       s[0 + lane] += A[k][j + lane]      where k >= j + lane
//!     s += A[k][j]                            s[4 + lane] += A[k][j + 4 + lane]  where k >= j + 4 + lane
//! ```
//! A loop runs over the hull of the points' ranges, and what differs between the points becomes a mask. A private
//! temporary gets a subscript for the point.

use std::collections::BTreeMap;
use std::rc::Rc;

use tessel_model::arith::{Cond, Int, Var, range_of};
use tessel_model::{Access, ArrayId, Statement};

use crate::{Abreast, Fit, For, Instance, LANE, LoopKind, Program, Span, Step};

/// Where the points' own copies of a temporary lie.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Private {
    /// It has one cell for each point, and never goes to memory.
    Registers,
    /// Each point has a whole copy, and there are so many.
    Apart(i64),
    /// The same cell of so many points lies side by side, for vectors to load.
    Interleaved(i64),
}

/// Leaves no [`Step::Abreast`].
pub(crate) fn widen(program: &mut Program) -> BTreeMap<ArrayId, Private> {
    let steps = std::mem::take(&mut program.steps);
    let mut widener = Widener { program, locals: program.locals, private: BTreeMap::new() };
    let steps = widener.outside(steps);
    let Widener { private, locals, .. } = widener;
    (program.steps, program.locals) = (steps, locals);
    for scratch in &mut program.scratch {
        match private.get(&scratch.array) {
            Some(&Private::Apart(points)) => scratch.extents.insert(0, points.into()),
            Some(&Private::Interleaved(points)) => scratch.extents.push(points.into()),
            Some(Private::Registers) | None => {}
        }
    }
    private
}

struct Widener<'a> {
    program: &'a Program,
    locals: usize,
    private: BTreeMap<ArrayId, Private>,
}

/// The vectors that go through a list of steps together.
#[derive(Clone)]
struct Convoy {
    vectors: Vec<Vector>,
    lanes: usize,
    /// As in [`Instance`].
    tail: Cond,
    /// Before the blocks' variables are replaced.
    is_reached: Cond,
    is_live: bool,
    /// As in [`Abreast`].
    is_independent: bool,
}

#[derive(Clone)]
struct Vector {
    /// The variable of each enclosing block.
    values: BTreeMap<Var, Int>,
    /// The subscript of its copy of each private temporary, and where the copies lie.
    copies: BTreeMap<ArrayId, (Int, Private)>,
    mask: Cond,
}

impl Widener<'_> {
    fn outside(&mut self, steps: Vec<Step>) -> Vec<Step> {
        let alone = Vector { values: BTreeMap::new(), copies: BTreeMap::new(), mask: Cond::TRUE };
        let convoy = Convoy {
            vectors: vec![alone],
            lanes: 1,
            tail: Cond::TRUE,
            is_reached: Cond::TRUE,
            is_live: true,
            is_independent: false,
        };
        let one = |step: Step| match step {
            Step::Abreast(block) => self.block(&block, &convoy),
            other => vec![other.map_lists(&mut |steps| self.outside(steps))],
        };
        steps.into_iter().flat_map(one).collect()
    }

    fn block(&mut self, block: &Abreast, outer: &Convoy) -> Vec<Step> {
        assert!(block.lanes == 1 || outer.lanes == 1, "one loop fills the lanes");
        assert!(!outer.varies(&|var| block.first.uses(var) && var != block.var), "nested blocks form a box");
        let (mut steps, mut convoy) = (Vec::new(), outer.clone());
        let lane = if block.lanes > 1 { LANE.into() } else { Int::from(0) };
        let value = |offset: i64| match &block.fit {
            Fit::Overlapping(last) if offset > 0 => {
                // A name hides from the next pass that two vectors may be the same.
                let start = self.local();
                let latest = last.clone() - (block.lanes as i64 - 1);
                steps.push(Step::Let(start, Int::minimum([offset.into(), latest - &block.first]) + &block.first));
                lane.clone() + start
            }
            Fit::Clamped(last) => Int::minimum([block.first.clone() + offset + &lane, last.clone()]),
            _ => block.first.clone() + offset + &lane,
        };
        let values: Vec<_> = (0..block.points).step_by(block.lanes).map(value).collect();
        if let Fit::Clamped(_) | Fit::Masked(_) = block.fit {
            assert_eq!(values.len(), 1, "only a single vector may be partial");
        }
        if let Fit::Masked(last) = &block.fit {
            convoy.tail = values[0].clone().at_most(last);
        }
        convoy.lanes = outer.lanes.max(block.lanes);
        convoy.is_independent = block.is_independent;
        convoy.vectors =
            outer.vectors.iter().flat_map(|vector| values.iter().map(|at| vector.at(block.var, at))).collect();
        block.private.iter().for_each(|&array| self.privatize(array, &mut convoy));
        let body = self.list(&block.body, &convoy);
        if block.body.len() > 1 && block.body.iter().any(|step| step.contains(&|step| matches!(step, Step::For(_)))) {
            // A sum then stays in its register from the statement that starts it to the one that finishes it.
            let span = Span { var: self.local(), lower: 0.into(), upper: 0.into(), step: 1 };
            steps.push(Step::For(For { span, kind: LoopKind::Once, body }));
        } else {
            steps.extend(body);
        }
        steps
    }

    fn local(&mut self) -> Var {
        self.locals += 1;
        Var::Local(self.locals - 1)
    }

    fn privatize(&self, array: ArrayId, convoy: &mut Convoy) {
        let scratch = self.program.scratch.iter().find(|each| each.array == array);
        let points = (convoy.vectors.len() * convoy.lanes) as i64;
        let private = match convoy.lanes {
            _ if scratch.is_none_or(|scratch| scratch.extents.is_empty()) => Private::Registers,
            1 => Private::Apart(points),
            _ => Private::Interleaved(points),
        };
        for (at, vector) in convoy.vectors.iter_mut().enumerate() {
            let lane = if convoy.lanes > 1 { LANE.into() } else { Int::from(0) };
            vector.copies.insert(array, (lane + (at * convoy.lanes) as i64, private));
        }
    }

    fn list(&mut self, steps: &[Step], convoy: &Convoy) -> Vec<Step> {
        let is_run = |step: &Step| matches!(step, Step::Run(_));
        let part = |part: &[Step]| match &part[0] {
            Step::Run(_) => self.statements(part, convoy),
            Step::For(each) => self.lockstep(each, convoy),
            Step::If { cond, then, otherwise } => self.branch(cond, then, otherwise, convoy),
            Step::Abreast(block) => self.block(block, convoy),
            other => unreachable!("a block holds no {other:?}"),
        };
        steps.chunk_by(|a, b| is_run(a) && is_run(b)).flat_map(part).collect()
    }

    fn statements(&mut self, steps: &[Step], convoy: &Convoy) -> Vec<Step> {
        let sources: Vec<_> = crate::steps::statements(steps).into_iter().cloned().map(Rc::new).collect();
        let mut order: Vec<_> =
            (0..convoy.vectors.len()).flat_map(|vector| (0..sources.len()).map(move |at| (at, vector))).collect();
        if convoy.is_independent {
            order.sort();
        }
        let instance = |(at, vector): (usize, usize)| {
            Step::Lanes(Instance {
                statement: self.statement(&sources[at], &convoy.vectors[vector]),
                source: sources[at].clone(),
                lanes: convoy.lanes,
                tail: convoy.tail.clone(),
                mask: convoy.vectors[vector].mask.clone(),
                is_reached: convoy.is_reached.substitute(&|var| convoy.vectors[vector].values.get(&var).cloned()),
                is_live: convoy.is_live,
                joins_previous: convoy.is_independent && vector > 0,
            })
        };
        order.into_iter().map(instance).collect()
    }

    fn statement(&mut self, source: &Statement, vector: &Vector) -> Statement {
        let statement = source.substitute(&|var| vector.values.get(&var).cloned());
        let used: Vec<_> = source.accesses().filter_map(|access| vector.copies.get_key_value(&access.array)).collect();
        if used.is_empty() {
            return statement;
        }
        for (&array, &(_, private)) in used {
            let known = self.private.entry(array).or_insert(private);
            *known = match (*known, private) {
                (Private::Apart(a), Private::Apart(b)) => Private::Apart(a.max(b)),
                (Private::Interleaved(a), Private::Interleaved(b)) => Private::Interleaved(a.max(b)),
                (Private::Registers, Private::Registers) => Private::Registers,
                (a, b) => unreachable!("a temporary lies both as {a:?} and as {b:?}"),
            };
        }
        statement.map_accesses(&|access| {
            let mut own = access.subscripts.clone();
            match vector.copies.get(&access.array) {
                Some((copy, Private::Apart(_))) => own.insert(0, copy.clone()),
                Some((copy, _)) => own.push(copy.clone()),
                None => {}
            }
            Access { array: access.array, subscripts: own }
        })
    }

    fn lockstep(&mut self, For { span, body, .. }: &For, convoy: &Convoy) -> Vec<Step> {
        let convoy = &convoy.past(span.is_entered());
        let varies = |value: &Int| convoy.varies(&|var| value.uses(var));
        let (counter, mut own) = (Int::from(span.var), Vec::new());
        let (lows, highs) = (span.lower.arguments_of_max(), span.upper.arguments_of_min());
        own.extend(lows.iter().filter(|low| varies(low)).map(|low| counter.clone().at_least(low)));
        own.extend(highs.iter().filter(|high| varies(high)).map(|high| counter.clone().at_most(high)));
        let step = if varies(&span.lower) { 1 } else { span.step };
        if step != span.step {
            own.push((counter - &span.lower).modulo(span.step).equals(0));
        }
        let hull = match own.is_empty() {
            true => span.clone(),
            false => Span {
                var: span.var,
                lower: Int::maximum(lows.iter().map(|low| Int::minimum(convoy.at_each_point(low)))),
                upper: Int::minimum(highs.iter().map(|high| Int::maximum(convoy.at_each_point(high)))),
                step,
            },
        };
        vec![Step::For(For { span: hull, kind: LoopKind::Lockstep, body: self.masked(Cond::all(own), body, convoy) })]
    }

    fn branch(&mut self, cond: &Cond, then: &[Step], otherwise: &[Step], convoy: &Convoy) -> Vec<Step> {
        let varies = |cond: &Cond| convoy.varies(&|var| cond.mentions(&|own| own == var));
        let [taken, passed] = [cond.clone(), !cond.clone()].map(|cond| convoy.past(cond));
        if !varies(cond) {
            return Step::either(cond.clone(), self.list(then, &taken), self.list(otherwise, &passed));
        }
        let (own, common): (Vec<_>, Vec<_>) = cond.clone().into_conjuncts().into_iter().partition(varies);
        let then = Step::when(Cond::all(common), self.masked(Cond::all(own), then, &taken));
        [then, self.masked(!cond.clone(), otherwise, &passed)].concat()
    }

    /// Runs some steps at the points that satisfy a condition, and skips them if there is none.
    fn masked(&mut self, cond: Cond, steps: &[Step], outer: &Convoy) -> Vec<Step> {
        if cond == Cond::TRUE {
            return self.list(steps, outer);
        }
        let mut convoy = outer.clone();
        for vector in &mut convoy.vectors {
            vector.mask = vector.mask.clone() & cond.substitute(&|var| vector.values.get(&var).cloned());
        }
        let masks = convoy.vectors.iter().map(|vector| vector.mask.clone() & convoy.tail.clone());
        let is_entered = Cond::any(masks.map(|mask| in_some_lane(mask, convoy.lanes)));
        convoy.is_live = convoy.vectors.iter().all(|vector| vector.mask == convoy.vectors[0].mask);
        Step::when(is_entered, self.list(steps, &convoy))
    }
}

impl Convoy {
    fn past(&self, cond: Cond) -> Self {
        Self { is_reached: self.is_reached.clone() & cond, ..self.clone() }
    }

    /// Whether `is_used` holds for the variable of some enclosing block.
    fn varies(&self, is_used: &dyn Fn(Var) -> bool) -> bool {
        self.vectors[0].values.keys().any(|&var| is_used(var))
    }

    fn at_each_point(&self, value: &Int) -> Vec<Int> {
        let vectors = self.vectors.iter().map(|vector| value.substitute(&|var| vector.values.get(&var).cloned()));
        vectors.flat_map(|value| (0..self.lanes as i64).map(move |lane| value.replace(LANE, &lane.into()))).collect()
    }
}

impl Vector {
    fn at(&self, var: Var, value: &Int) -> Self {
        let mut vector = self.clone();
        vector.values.insert(var, value.clone());
        vector
    }
}

/// Whether some lane satisfies a mask.
fn in_some_lane(mask: Cond, lanes: usize) -> Cond {
    let (own, common): (Vec<_>, Vec<_>) =
        mask.clone().into_conjuncts().into_iter().partition(|part| part.mentions(&|var| var == LANE));
    let is_straight = |value: &Int| !(value.clone() - Int::from(LANE) * value.coefficient(LANE)).uses(LANE);
    let sides = |part: Cond| match part {
        Cond::NonNegative(value) if is_straight(&value) => Some(vec![value]),
        Cond::Zero(value) if is_straight(&value) => Some(vec![-value.clone(), value]),
        _ => None,
    };
    let Some(constraints) = own.into_iter().map(sides).collect::<Option<Vec<_>>>() else {
        return Cond::any((0..lanes as i64).map(|lane| mask.map(&|value| value.replace(LANE, &lane.into()))));
    };
    let exists = [LANE.into(), Int::from(lanes as i64 - 1) - LANE];
    let (first, last) = range_of(LANE, constraints.concat().into_iter().chain(exists)).expect("lanes have bounds");
    Cond::all(common) & first.at_most(last)
}
