//! The instances of a model in their original order, one at a time, since there may be billions.

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::{Range, RangeInclusive};

use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Error, Result, Statement, isl};
use tessel_tools::interpret::values;

pub(super) struct Instances {
    /// The statements that have an instance.
    domains: Vec<Domain>,
    top: Vec<Node>,
}

enum Node {
    /// The domains inside it, and its body.
    Loop(Range<usize>, Vec<Node>),
    Statement(usize),
}

/// Where a statement runs, at given parameters.
struct Domain {
    /// The statement's.
    index: usize,
    /// For each counter, bounds that hold on the whole domain.
    extent: Vec<RangeInclusive<i64>>,
    /// For each counter `x`, the constraints `factor * x + rest >= 0` in which `rest` has only outer counters.
    limits: Vec<Vec<(i64, Int)>>,
    /// The constraints that have no such form.
    others: Vec<Cond>,
}

impl Instances {
    /// The statements' domains hold no parameter.
    pub fn of(statements: &[Statement]) -> Result<Self> {
        let mut domains = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            if isl::is_satisfiable(&statement.domain)? {
                domains.push(Domain::of(index, statement)?);
            }
        }
        let running: Vec<_> = domains.iter().map(|domain| &statements[domain.index]).enumerate().collect();
        Ok(Self { top: nodes(&running, 0), domains })
    }

    /// Calls `visit` with the index of a statement and its counters. Gives `None` after `patience` iterations.
    pub fn scan<B>(&self, patience: u64, visit: impl FnMut(usize, &[i64]) -> ControlFlow<B>) -> Option<ControlFlow<B>> {
        let ranges = self.domains.iter().map(|domain| domain.extent.clone()).collect();
        match (Scan { domains: &self.domains, ranges, counters: Vec::new(), patience, visit }).run(&self.top) {
            Continue(()) => Some(Continue(())),
            Break(outcome) => outcome.map(Break),
        }
    }
}

/// The statements, each with the position of its domain, share `depth` loops.
fn nodes(statements: &[(usize, &Statement)], depth: usize) -> Vec<Node> {
    let next_loop = |(_, statement): &(usize, &Statement)| statement.loops.get(depth).copied();
    let node = |group: &[(usize, &Statement)]| match next_loop(&group[0]) {
        Some(_) => Node::Loop(group[0].0..group[0].0 + group.len(), nodes(group, depth + 1)),
        None => Node::Statement(group[0].0),
    };
    statements.chunk_by(|a, b| next_loop(a).is_some() && next_loop(a) == next_loop(b)).map(node).collect()
}

impl Domain {
    fn of(index: usize, statement: &Statement) -> Result<Self> {
        let least =
            |value: Int| isl::least(&value, &statement.domain)?.ok_or(Error::Isl("a domain is unbounded".into()));
        let extent =
            (0..statement.depth()).map(|depth| Ok(least(Int::counter(depth))?..=-least(-Int::counter(depth))?));
        let (mut limits, mut others) = (vec![Vec::new(); statement.depth()], Vec::new());
        for part in statement.domain.clone().into_conjuncts() {
            match part.inequalities().and_then(|values| values.iter().map(limit).collect::<Option<Vec<_>>>()) {
                Some(found) => found.into_iter().for_each(|(depth, factor, rest)| limits[depth].push((factor, rest))),
                None => others.push(part),
            }
        }
        Ok(Self { index, extent: extent.collect::<Result<_>>()?, limits, others })
    }

    /// The values of the next counter that its limits allow.
    fn range(&self, outer: &[i64]) -> RangeInclusive<i64> {
        let (mut first, mut last) = self.extent[outer.len()].clone().into_inner();
        for (factor, rest) in &self.limits[outer.len()] {
            let slack = rest.eval(&values(outer, &[])).div_euclid(factor.abs());
            if *factor > 0 { first = first.max(-slack) } else { last = last.min(slack) }
        }
        first..=last
    }
}

/// A value as a multiple of its innermost counter and the rest, with the depth of that counter.
fn limit(value: &Int) -> Option<(usize, i64, Int)> {
    let depth = isl::dimensions(&Cond::Zero(value.clone())).checked_sub(1)?;
    let factor = value.coefficient(Var::Counter(depth));
    let rest = value.clone() - Int::counter(depth) * factor;
    (!rest.uses(Var::Counter(depth))).then_some((depth, factor, rest))
}

struct Scan<'a, F> {
    domains: &'a [Domain],
    /// For each domain, its range in each loop that is open.
    ranges: Vec<Vec<RangeInclusive<i64>>>,
    counters: Vec<i64>,
    patience: u64,
    visit: F,
}

impl<B, F: FnMut(usize, &[i64]) -> ControlFlow<B>> Scan<'_, F> {
    /// Breaks with `None` when the patience is used up.
    fn run(&mut self, nodes: &[Node]) -> ControlFlow<Option<B>> {
        for node in nodes {
            match node {
                Node::Statement(at) if self.holds(*at) => {
                    (self.visit)(self.domains[*at].index, &self.counters).map_break(Some)?
                }
                Node::Statement(_) => {}
                Node::Loop(inside, body) => self.run_loop(inside.clone(), body)?,
            }
        }
        Continue(())
    }

    fn run_loop(&mut self, inside: Range<usize>, body: &[Node]) -> ControlFlow<Option<B>> {
        let depth = self.counters.len();
        let (mut first, mut last) = (i64::MAX, i64::MIN);
        for at in inside {
            let range = self.domains[at].range(&self.counters);
            if !range.is_empty() {
                (first, last) = (first.min(*range.start()), last.max(*range.end()));
            }
            self.ranges[at][depth] = range;
        }
        self.counters.push(first);
        for counter in first..=last {
            let Some(left) = self.patience.checked_sub(1) else { return Break(None) };
            (self.counters[depth], self.patience) = (counter, left);
            self.run(body)?;
        }
        self.counters.pop();
        Continue(())
    }

    #[inline]
    fn holds(&self, at: usize) -> bool {
        self.ranges[at].iter().zip(&self.counters).all(|(range, counter)| range.contains(counter))
            && self.domains[at].others.iter().all(|part| part.holds(&values(&self.counters, &[])))
    }
}
