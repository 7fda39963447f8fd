//! A model in the counters of its source, for people and for other tools.
//!
//! The model's counters go up in steps of 1, from wherever makes the subscripts simplest. [`Loop::source_value`] says
//! what the source's counter is meanwhile, and so leads back:
//!
//! ```text
//! for c: 0 <= c < n/2            i = 2*c + 1         for i: 1 <= i < n and i % 2 = 1
//!   A[c][1] = B[c][0]                                  A[i] = B[i - 1]
//! ```

use num_integer::Integer;

use crate::arith::{Atom, Cond, Int, Var};
use crate::{Access, ArrayId, Expr, Loop, Node, Op, Scop, Statement, Storage};

/// Before the name of a counter that counts down, it names the negation, which counts up.
pub const NEGATED: &str = "minus_";

/// What becomes of a loop that counts down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Descent {
    /// Its counter is negated, so that the result is a model that runs the same instances in the same order.
    Negated,
    /// It has the source's values. The result has the right instances, but a model cannot say that they descend.
    AsWritten,
}

/// The same statements on the same memory, in the source's counters.
pub fn view(scop: &Scop, descent: Descent) -> Scop {
    let counters: Vec<_> = scop.statements.iter().map(|statement| Counters::of(scop, statement, descent)).collect();
    let mut shown = scop.clone();
    for (statement, counters) in shown.statements.iter_mut().zip(&counters) {
        *statement = counters.statement(statement);
    }
    let has_steps = counters.iter().any(|counters| !counters.exact.is_empty());
    for array in scop.array_ids().filter(|_| has_steps) {
        restore_subscripts(&mut shown, array, &counters);
    }
    for statement in &scop.statements {
        for (depth, &id) in statement.loops.iter().enumerate() {
            let is_negated = descent == Descent::Negated && step(&scop[id], depth) < 0;
            shown[id].source_value = is_negated.then(|| -Int::counter(depth));
            shown[id].name =
                if is_negated { format!("{NEGATED}{}", scop[id].name) } else { own_name(&scop[id]).into() };
        }
    }
    shown
}

/// The source's name for the counter of a loop, which may be one of a view.
fn own_name(each: &Loop) -> &str {
    each.name.strip_prefix(NEGATED).filter(|_| each.source_value.is_some()).unwrap_or(&each.name)
}

/// What an iteration of the loop at this depth adds to the source's counter.
pub fn step(each: &Loop, depth: usize) -> i64 {
    value(each, depth).coefficient(Var::Counter(depth))
}

/// The source's counter of the loop at this depth. Where that is not known, the model's stands in.
pub fn value(each: &Loop, depth: usize) -> Int {
    let advances = |value: &&Int| {
        let step = value.coefficient(Var::Counter(depth));
        let start = (*value).clone() - Int::counter(depth) * step;
        step != 0 && !start.mentions(&|var| matches!(var, Var::Counter(inner) if inner >= depth))
    };
    each.source_value.as_ref().filter(advances).cloned().unwrap_or_else(|| Int::counter(depth))
}

/// Translates between the model's counters of one statement and those of a view.
pub struct Counters {
    /// The view's in terms of the model's, and the reverse.
    shown: Vec<Int>,
    own: Vec<Int>,
    /// The quotients in `own`. They leave no remainder at any instance.
    exact: Vec<Atom>,
}

impl Counters {
    pub fn of(scop: &Scop, statement: &Statement, descent: Descent) -> Self {
        let mut counters = Self { shown: Vec::new(), own: Vec::new(), exact: Vec::new() };
        for (depth, &id) in statement.loops.iter().enumerate() {
            let sign = if descent == Descent::Negated { step(&scop[id], depth).signum() } else { 1 };
            let shown = value(&scop[id], depth) * sign;
            let step = shown.coefficient(Var::Counter(depth));
            let start = counters.to_view(&shown.replace(Var::Counter(depth), &0.into()));
            let own = ((Int::counter(depth) - start) * step.signum()).floor_div(step.abs());
            if step.abs() > 1 {
                counters.exact.extend(own.terms().map(|(atom, _)| atom.clone()));
            }
            counters.shown.push(shown);
            counters.own.push(own);
        }
        counters
    }

    /// A function of the view's counters, as one of the model's.
    pub fn to_model(&self, value: &Int) -> Int {
        value.substitute(&|var| entry(&self.shown, var))
    }

    /// A function of the model's counters, as one of the view's.
    pub fn to_view(&self, value: &Int) -> Int {
        self.simplified(&value.substitute(&|var| entry(&self.own, var)))
    }

    /// All but the subscripts, which depend on the other users of their arrays, come out simplified.
    fn statement(&self, statement: &Statement) -> Statement {
        let shown = statement.substitute(&|var| entry(&self.own, var));
        let on_step = self.exact.iter().filter_map(|atom| match atom {
            Atom::Floor(distance, step) => Some(self.simplified(distance).modulo(*step).equals(0)),
            _ => None,
        });
        let simplify = |expr: &Expr| {
            expr.rewrite(|copy, _, node| match &node.op {
                Op::Index(value) => Some(copy.push(Node::new(node.ty, Op::Index(self.simplified(value)), []))),
                _ => None,
            })
        };
        Statement {
            // A positive denominator does not change how a value compares with zero.
            domain: shown.domain.map(&|value| self.fraction(value).0) & Cond::all(on_step),
            value: simplify(&shown.value),
            predicate: shown.predicate.as_ref().map(simplify),
            ..shown
        }
    }

    fn simplified(&self, value: &Int) -> Int {
        let (numerator, denominator) = self.fraction(value);
        numerator.floor_div(denominator)
    }

    /// A numerator without the exact quotients, and the least denominator.
    fn fraction(&self, value: &Int) -> (Int, i64) {
        let (mut sum, mut common) = (Int::from(value.constant()), 1);
        for (atom, factor) in value.terms() {
            let (numerator, denominator) = match atom {
                Atom::Floor(inner, divisor) => match self.fraction(inner) {
                    (numerator, denominator) if self.exact.contains(atom) => (numerator, denominator * divisor),
                    (numerator, denominator) => (numerator.floor_div(denominator * divisor), 1),
                },
                _ => (atom.clone().into(), 1),
            };
            let multiple = common.lcm(&denominator);
            (sum, common) = (sum * (multiple / common) + numerator * (factor * (multiple / denominator)), multiple);
        }
        let shared = sum.terms().fold(common.gcd(&sum.constant()), |shared, term| shared.gcd(&term.1));
        (sum.floor_div(shared), common / shared)
    }
}

fn entry(values: &[Int], var: Var) -> Option<Int> {
    if let Var::Counter(depth) = var { values.get(depth).cloned() } else { None }
}

/// Takes the steps of the loops out of an array's strides, and joins the dimensions that then have the same one.
fn restore_subscripts(scop: &mut Scop, array: ArrayId, counters: &[Counters]) {
    let mut scales = Vec::<i64>::new();
    for (statement, counters) in scop.statements.iter().zip(counters) {
        for access in statement.accesses().filter(|access| access.array == array) {
            scales.resize(access.subscripts.len(), 1);
            let subscripts = scales.iter_mut().zip(&access.subscripts);
            subscripts.for_each(|(scale, subscript)| *scale = scale.lcm(&counters.fraction(subscript).1));
        }
    }
    // Whether each dimension is added to the one before it.
    let mut joins = vec![false; scales.len()];
    let (bytes, is_table) = (scop[array].element.bytes() as i64, matches!(scop[array].storage, Storage::Rows { .. }));
    if let Storage::Memory { strides, .. } | Storage::Rows { strides, .. } = &mut scop[array].storage {
        for (stride, scale) in strides.iter_mut().zip(&mut scales) {
            let content = stride.terms().fold(stride.constant(), |common, term| common.gcd(&term.1));
            if content % (*scale * bytes) != 0 {
                *scale = 1;
            }
            *stride = stride.clone().floor_div(*scale);
        }
        for at in 1 + usize::from(is_table)..scales.len() {
            joins[at] = scales[at - 1] > 1 && strides[at - 1] == strides[at];
        }
        let mut is_joined = joins.iter();
        strides.retain(|_| is_joined.next() != Some(&true));
    }
    for (statement, counters) in scop.statements.iter_mut().zip(counters) {
        *statement = statement.map_accesses(&|access| match access.array == array {
            true => rescaled(access, &scales, &joins, counters),
            false => access.clone(),
        });
    }
}

fn rescaled(access: &Access, scales: &[i64], joins: &[bool], counters: &Counters) -> Access {
    let mut subscripts = Vec::new();
    for (at, subscript) in access.subscripts.iter().enumerate() {
        let before = subscripts.pop_if(|_| joins[at]).unwrap_or_default();
        subscripts.push(counters.simplified(&(subscript.clone() * scales[at])) + before);
    }
    Access { subscripts, ..access.clone() }
}
