//! Every pair of instances that must keep its order: they touch one cell, and one of them writes it.
//!
//! The planner wants all such pairs, not only the nearest, so that dropping those of a reduction loses no other.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use isl_rs::Set;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{Access, Error, Expr, Node, NodeId, Op, Operator, Result, Scop, Statement, StatementId, isl};

/// The most dependence polyhedra in one SCoP.
const LIMIT: usize = 2000;

#[derive(Clone)]
pub struct Dependence {
    pub source: StatementId,
    pub sink: StatementId,
    /// The accesses of source and sink. `None` orders two calls that set `errno`.
    pub accesses: Option<Rc<(Access, Access)>>,
    /// The sink reads what the source wrote.
    pub flow: bool,
    /// The sink writes what the source read.
    pub anti: bool,
    /// Both write.
    pub output: bool,
    /// Both update the cell with one operator whose order does not matter.
    pub reduction: bool,
    source_depth: usize,
    pairs: Rc<Pairs>,
}

/// `{ [source counters, sink counters] }`, with the answers already found.
struct Pairs {
    cond: Cond,
    set: Set,
    dims: usize,
    least: RefCell<BTreeMap<Int, Option<i64>>>,
}

impl Pairs {
    fn new(cond: Cond, dims: usize) -> Result<Option<Rc<Self>>> {
        if cond == Cond::FALSE {
            return Ok(None);
        }
        let set = isl::to_set(&cond, dims)?;
        Ok((!set.is_empty()?).then(|| Rc::new(Self { cond, set, dims, least: RefCell::default() })))
    }
}

pub fn of(scop: &Scop) -> Result<Vec<Dependence>> {
    let _span = tracing::debug_span!("dependences").entered();
    let uses: Vec<_> = scop.statements.iter().map(Use::all).collect();
    let mut all = Vec::new();
    for source in scop.statement_ids() {
        for sink in scop.statement_ids().filter(|&sink| source < sink || scop.common_depth(source, sink) > 0) {
            for (first, second) in uses[source.0].iter().flat_map(|a| uses[sink.0].iter().map(move |b| (a, b))) {
                if first.array() == second.array() && (first.writes || second.writes) {
                    between(scop, (source, first), (sink, second), &mut all)?;
                }
            }
            if all.len() > LIMIT {
                return Err(Error::Limit { what: "dependences", limit: LIMIT });
            }
        }
    }
    Ok(all)
}

/// Adds one dependence for each loop that can carry it.
fn between(scop: &Scop, from: (StatementId, &Use), to: (StatementId, &Use), all: &mut Vec<Dependence>) -> Result<()> {
    let ((source, first), (sink, second)) = (from, to);
    let source_depth = scop[source].depth();
    let later = |value: &Int| shifted(value, source_depth);
    let accesses = first.access.zip(second.access);
    let same_cell = accesses.iter().flat_map(|(a, b)| a.subscripts.iter().zip(&b.subscripts));
    let gaps: Vec<_> = same_cell.map(|(a, b)| later(b) - a).collect();
    let mut cond = Cond::all(gaps.iter().cloned().map(Cond::zero))
        & scop[source].domain.clone()
        & scop[sink].domain.map(&later)
        & scop.context.clone();
    let accesses = accesses.map(|(a, b)| Rc::new((a.clone(), b.clone())));
    let common = scop.common_depth(source, sink);
    for level in 0..=common {
        let distance = Int::counter(source_depth + level) - Int::counter(level);
        let ordered = match level < common {
            true if gaps.contains(&distance) => Cond::FALSE,
            true => distance.clone().above(0),
            false => (source < sink).into(),
        };
        if let Some(pairs) = Pairs::new(cond.clone() & ordered, source_depth + scop[sink].depth())? {
            all.push(Dependence {
                source,
                sink,
                accesses: accesses.clone(),
                flow: first.writes && second.reads,
                anti: first.reads && second.writes,
                output: first.writes && second.writes,
                reduction: first.update.is_some() && first.update == second.update,
                source_depth,
                pairs,
            });
        }
        cond = cond & distance.equals(0);
    }
    Ok(())
}

fn shifted(value: &Int, by: usize) -> Int {
    value.substitute(&|var| if let Var::Counter(depth) = var { Some(Int::counter(depth + by)) } else { None })
}

impl Dependence {
    /// The dependent pairs. The source's counters come first, then the sink's.
    pub fn pairs(&self) -> &Cond {
        &self.pairs.cond
    }

    /// An expression in the sink's counters, in the variables of [`Self::pairs`].
    pub fn at_sink(&self, value: &Int) -> Int {
        shifted(value, self.source_depth)
    }

    /// The least value of `sink - source` over all pairs, if it has one. Both are linear.
    pub fn least(&self, source: &Int, sink: &Int) -> Result<Option<i64>> {
        let distance = self.at_sink(sink) - source;
        let key = distance.without_constant();
        let known = self.pairs.least.borrow().get(&key).copied();
        let least = match known {
            Some(least) => least,
            None if key.as_constant().is_some() => Some(0),
            None => {
                let least = isl::least_in(&key, &self.pairs.set, self.pairs.dims)?;
                self.pairs.least.borrow_mut().insert(key, least);
                least
            }
        };
        Ok(least.map(|least| least + distance.constant()))
    }

    pub fn greatest(&self, source: &Int, sink: &Int) -> Result<Option<i64>> {
        Ok(self.least(&-source.clone(), &-sink.clone())?.map(|least| -least))
    }

    /// Whether no pair has `sink < source`.
    pub fn is_forward(&self, source: &Int, sink: &Int) -> Result<bool> {
        if source.is_linear() && sink.is_linear() {
            return Ok(self.least(source, sink)?.is_some_and(|least| least >= 0));
        }
        Ok(self.restricted(self.at_sink(sink).below(source))?.is_none())
    }

    /// The pairs for which both values are equal, if there are any.
    pub fn tied(&self, source: &Int, sink: &Int) -> Result<Option<Self>> {
        if source.is_linear() && sink.is_linear() {
            match self.least(source, sink)? {
                Some(1..) => return Ok(None),
                Some(0) if self.greatest(source, sink)? == Some(0) => return Ok(Some(self.clone())),
                _ => {}
            }
        }
        self.restricted(self.at_sink(sink).equals(source))
    }

    /// The pairs that also satisfy `cond`, if there are any.
    pub fn restricted(&self, cond: Cond) -> Result<Option<Self>> {
        Ok(Pairs::new(self.pairs.cond.clone() & cond, self.pairs.dims)?.map(|pairs| Self { pairs, ..self.clone() }))
    }
}

/// All that one statement does to one cell, or to `errno`.
struct Use<'a> {
    access: Option<&'a Access>,
    reads: bool,
    writes: bool,
    update: Option<&'a Op>,
}

impl<'a> Use<'a> {
    fn all(statement: &'a Statement) -> Vec<Self> {
        let write = &statement.write;
        let reads = statement.reads().any(|read| read == write);
        let mut uses = vec![Self { access: Some(write), reads, writes: true, update: reduction_operator(statement) }];
        for read in statement.reads() {
            if uses.iter().all(|known| known.access != Some(read)) {
                uses.push(Self { access: Some(read), reads: true, writes: false, update: None });
            }
        }
        if statement.ordered {
            uses.push(Self { access: None, reads: true, writes: true, update: None });
        }
        uses
    }

    fn array(&self) -> Option<tessel_model::ArrayId> {
        self.access.map(|access| access.array)
    }
}

/// The operator of `cell = cell op ..`, if such updates give the same bits in any order or the source allows any.
pub fn reduction_operator(statement: &Statement) -> Option<&Op> {
    let (value, cell) = (&statement.value, Op::Read(statement.write.clone()));
    if statement.predicate.iter().flat_map(Expr::reads).any(|read| *read == statement.write) {
        return None;
    }
    let mut id = NodeId(value.nodes().iter().position(|node| node.op == cell)?);
    let mut operator = None;
    while id != value.root() {
        let mut uses = value.nodes().iter().enumerate().flat_map(|(user, node)| {
            node.operands
                .iter()
                .enumerate()
                .filter(move |&(_, &of)| of == id)
                .map(move |(position, _)| (NodeId(user), position))
        });
        let (Some((user, position)), None) = (uses.next(), uses.next()) else { return None };
        let step = commuting_operator(&value[user], position)?;
        if *operator.get_or_insert(step) != step {
            return None;
        }
        id = user;
    }
    operator
}

/// The operator that joins this operand to the rest of a node, if it is associative and commutative.
fn commuting_operator(node: &Node, operand: usize) -> Option<&Op> {
    static SUM: Op = Op::Apply(Operator::FAdd);
    let is_addend = node.reassoc && operand == 2 && matches!(&node.op, Op::Intrinsic(name) if name == "llvm.fmuladd");
    if is_addend { Some(&SUM) } else { node.associates().then_some(&node.op) }
}
