//! A kernel's body in the kernel's own coordinates, and the extent of its core.

use tessel_analysis::dataflow::same_cell;
use tessel_analysis::equal::does_the_same;
use tessel_analysis::temporaries::is_per_point;
use tessel_model::arith::{Cond, Int, Var, counter_value, range_of};
use tessel_model::{Access, Error, Expr, Result, Scop, Statement, StatementId, isl};

use super::{Axis, Kernel};

/// Here `Var::Counter(c)` is a coordinate: first the enclosing plain loops, then the kernel's axes.
#[derive(Clone)]
pub struct Frame {
    pub outer: usize,
    pub blocks: usize,
    pub inners: usize,
    pub body: Vec<Statement>,
    /// The first body statement's counters.
    counters: Vec<Int>,
    /// The domain of the body and its twins.
    domain: Cond,
}

/// Where a block's core lies, for given bounds of the block.
pub struct Core {
    /// What must hold for there to be a core, apart from ranges that are not empty.
    pub condition: Cond,
    /// Non-negative at the points of the block that are in the domain.
    pub shadow: Vec<Int>,
    /// The inclusive range of each inner axis.
    pub ranges: Vec<(Int, Int)>,
}

pub(super) fn unfit<T>(why: &str) -> Result<T> {
    Err(Error::Illegal(format!("no register tile fits, because {why}")))
}

impl Frame {
    pub fn new(scop: &Scop, path: &[&Axis], kernel: &Kernel) -> Result<Self> {
        let rows: Vec<_> = path.iter().copied().filter(|axis| axis.size == 1).chain(kernel.axes()).collect();
        let place = |id: StatementId| Placed::new(scop, id, &rows);
        let first = place(kernel.body[0])?;
        let mut body = vec![first.statement.clone()];
        let mut domain = first.statement.domain.clone();
        for id in kernel.core_statements().skip(1) {
            let other = place(id)?;
            let known = other.statement.domain.clone() & scop.context.clone();
            for strip in path.iter().filter(|axis| axis.size > 1) {
                if !equal_where(&known, &first.express(&strip.row[&kernel.body[0]]), &other.express(&strip.row[&id]))? {
                    return unfit("its statements lie in different tiles");
                }
            }
            if kernel.body.contains(&id) {
                if other.statement.domain != domain && !same_points(scop, &other.statement.domain, &domain)? {
                    return unfit("its statements have different domains");
                }
                body.push(other.statement);
            } else if body.len() == 1 && is_twin(&body[0], &other.statement, &known)? {
                domain = convex_union(scop, &domain, &other.statement.domain)?;
            } else {
                return unfit("its statements differ");
            }
        }
        let (blocks, inners) = (kernel.block.len(), kernel.inner.len());
        let frame =
            Self { outer: rows.len() - blocks - inners, blocks, inners, body, counters: first.counters, domain };
        frame.verify_body(kernel)?;
        if kernel.staging.is_some() && !frame.can_stage(scop, kernel) {
            return unfit("its accesses do not divide into accumulators and operands");
        }
        Ok(frame)
    }

    pub fn block_axis(&self, axis: usize) -> Var {
        Var::Counter(self.outer + axis)
    }

    pub fn inner_axis(&self, axis: usize) -> Var {
        self.block_axis(self.blocks + axis)
    }

    pub fn is_axis(&self, var: Var) -> bool {
        matches!(var, Var::Counter(coordinate) if coordinate >= self.outer)
    }

    pub fn is_inner(&self, var: Var) -> bool {
        matches!(var, Var::Counter(coordinate) if coordinate >= self.outer + self.blocks)
    }

    /// Whether the access moves with an inner loop.
    pub fn streams(&self, access: &Access) -> bool {
        access.subscripts.iter().any(|subscript| subscript.mentions(&|var| self.is_inner(var)))
    }

    /// A condition on the first body statement's counters, in coordinates.
    pub fn express(&self, cond: &Cond) -> Cond {
        cond.substitute(&|var| counter_value(&self.counters, var))
    }

    /// The same body over another domain, given in the first statement's counters.
    pub fn within(&self, domain: &Cond) -> Self {
        Self { domain: self.express(domain), ..self.clone() }
    }

    /// The core of the block with these inclusive bounds, within `limit`.
    pub fn core(&self, block: &[(Int, Int)], limit: &Cond) -> Result<Core> {
        let (mut condition, mut shadow, mut bounds) = (Cond::TRUE, Vec::new(), vec![Vec::new(); self.inners]);
        for part in (self.domain.clone() & limit.clone()).into_conjuncts() {
            if !part.mentions(&|var| self.is_axis(var)) {
                condition = condition & part;
                continue;
            }
            let Some(constraints) = part.inequalities() else { return unfit("its domain is not convex") };
            for constraint in constraints {
                match (0..self.inners).filter(|&axis| constraint.uses(self.inner_axis(axis))).collect::<Vec<_>>()[..] {
                    [] => shadow.push(constraint),
                    [axis] => bounds[axis].push(constraint),
                    _ => return unfit("the bounds of an inner loop depend on another"),
                }
            }
        }
        let mut ranges = Vec::new();
        for (axis, bounds) in bounds.into_iter().enumerate() {
            // Only the first inner loop can be split. A later one must run in full at every point of the block.
            let slanted = |bound: &Int| axis > 0 && (0..self.blocks).any(|other| bound.uses(self.block_axis(other)));
            let (slanted, straight): (Vec<_>, Vec<_>) = bounds.into_iter().partition(slanted);
            let var = self.inner_axis(axis);
            let Some(range) = range_of(var, straight.iter().map(|bound| self.at_worst(bound, block))) else {
                return unfit("an inner loop has no bound of its own");
            };
            let throughout = |bound: &Int| least_over(&self.at_worst(bound, block), var, &range).at_least(0);
            condition = condition & Cond::all(slanted.iter().map(throughout));
            ranges.push(range);
        }
        Ok(Core { condition, shadow, ranges })
    }

    /// The least value that a linear expression takes in a block.
    pub fn at_worst(&self, value: &Int, block: &[(Int, Int)]) -> Int {
        block
            .iter()
            .enumerate()
            .fold(value.clone(), |value, (axis, range)| least_over(&value, self.block_axis(axis), range))
    }

    fn verify_body(&self, kernel: &Kernel) -> Result<()> {
        let unrolled = kernel.inner.iter().any(|axis| axis.size > 1);
        let odd_lanes = |vector: super::Vector| {
            kernel.axes().nth(vector.axis).is_none_or(|axis| axis.size % vector.lanes as i64 != 0)
        };
        if self.inners == 0
            || unrolled && (self.inners > 1 || kernel.staging.is_some())
            || kernel.vector.is_some_and(odd_lanes)
        {
            return unfit("its shape is not supported");
        }
        for statement in &self.body {
            let mut subscripts = statement.accesses().flat_map(|access| &access.subscripts);
            if !subscripts.all(|value| value.terms().all(|(atom, _)| self.is_plain(&atom.clone().into()))) {
                return unfit("a subscript is not linear");
            }
            if kernel.staging.is_some() && statement.expressions().any(Expr::may_trap) {
                return unfit("a division or a call would run where the source has none");
            }
        }
        Ok(())
    }

    /// Whether each point has accumulators of its own, and each operand is shared along a block axis.
    fn can_stage(&self, scop: &Scop, kernel: &Kernel) -> bool {
        let in_memory = |access: &&Access| !is_per_point(scop, access.array);
        let accesses: Vec<_> = self.body.iter().flat_map(Statement::accesses).filter(in_memory).collect();
        let moves = |access: &Access, axis| access.subscripts.iter().any(|value| value.uses(self.block_axis(axis)));
        let owns_subscript = |access: &Access, axis| {
            let var = self.block_axis(axis);
            access
                .subscripts
                .iter()
                .any(|value| value.uses(var) && !value.mentions(&|other| other != var && self.is_axis(other)))
        };
        let never_meet = |a: &Access, b: &Access| {
            a.subscripts.iter().zip(&b.subscripts).any(|(a, b)| a != b && !a.mentions(&|var| self.is_axis(var)))
        };
        let accumulates = |write: &Access| {
            !self.streams(write)
                && (0..self.blocks).all(|axis| owns_subscript(write, axis))
                && accesses.iter().all(|other| *other == write || !in_step(write, other) || never_meet(write, other))
        };
        let certain: Vec<_> = self.body.iter().flat_map(Statement::certain_accesses).collect();
        self.blocks == 2
            && kernel.vector.is_some_and(|vector| vector.axis == 1)
            && self.body.iter().map(|statement| &statement.write).filter(in_memory).all(accumulates)
            && accesses.iter().all(|access| {
                certain.contains(access) && !(self.streams(access) && moves(access, 0) && moves(access, 1))
            })
    }

    fn is_plain(&self, atom: &Int) -> bool {
        atom.is_linear() || !atom.mentions(&|var| self.is_axis(var))
    }
}

fn least_over(value: &Int, var: Var, (low, high): &(Int, Int)) -> Int {
    value.replace(var, if value.coefficient(var) > 0 { low } else { high })
}

/// A statement's domain, where `Var::Counter(c)` is the value of `rows[c]`.
pub fn domain_along(scop: &Scop, id: StatementId, rows: &[&Axis]) -> Result<Cond> {
    Ok(Placed::new(scop, id, rows)?.statement.domain)
}

/// A statement in coordinates.
struct Placed {
    statement: Statement,
    counters: Vec<Int>,
}

impl Placed {
    /// Solves `row = coordinate` for the counters. Equations that are left over join the domain.
    fn new(scop: &Scop, id: StatementId, rows: &[&Axis]) -> Result<Self> {
        let mut equations = Vec::new();
        for (coordinate, axis) in rows.iter().enumerate() {
            let Some(row) = axis.row.get(&id) else { return unfit("a statement lies outside its loops") };
            equations.push(row.clone() - Int::local(coordinate));
        }
        let mut counters: Vec<_> = (0..scop[id].depth()).map(Int::counter).collect();
        for var in (0..counters.len()).rev().map(Var::Counter) {
            let Some(pivot) = equations.iter().position(|each| each.is_linear() && each.coefficient(var).abs() == 1)
            else {
                return unfit("its loops do not determine every counter");
            };
            let equation = equations.remove(pivot);
            let value = equation.replace(var, &0.into()) * -equation.coefficient(var);
            equations.iter_mut().chain(&mut counters).for_each(|each| *each = each.replace(var, &value));
        }
        let rename =
            |value: &Int| value.substitute(&|var| if let Var::Local(at) = var { Some(Int::counter(at)) } else { None });
        let counters: Vec<_> = counters.iter().map(rename).collect();
        let mut statement = scop[id].substitute(&|var| counter_value(&counters, var));
        statement.domain = statement.domain & Cond::all(equations.iter().map(|each| rename(each).equals(0)));
        Ok(Self { statement, counters })
    }

    fn express(&self, value: &Int) -> Int {
        value.substitute(&|var| counter_value(&self.counters, var))
    }
}

fn equal_where(known: &Cond, a: &Int, b: &Int) -> Result<bool> {
    Ok(a == b || isl::implies(known, &a.clone().equals(b))?)
}

fn same_points(scop: &Scop, a: &Cond, b: &Cond) -> Result<bool> {
    Ok(isl::implies(&(a.clone() & scop.context.clone()), b)? && isl::implies(&(b.clone() & scop.context.clone()), a)?)
}

/// The union of two disjoint domains, as the constraints of either that both obey.
fn convex_union(scop: &Scop, a: &Cond, b: &Cond) -> Result<Cond> {
    let (Some(of_a), Some(of_b)) = (a.inequalities(), b.inequalities()) else { return unfit("a domain is not convex") };
    let mut hull = Cond::TRUE;
    for (constraints, other) in [(of_a, b), (of_b, a)] {
        let other = other.clone() & scop.context.clone();
        for constraint in constraints {
            // A constraint that misses by one is the edge along which the two meet, or lies just inside it.
            if let Some(least @ -1..) = isl::least(&constraint, &other)? {
                hull = hull & constraint.at_least(least.min(0));
            }
        }
    }
    let known = hull.clone() & scop.context.clone();
    if isl::is_satisfiable(&(a.clone() & b.clone() & scop.context.clone()))?
        || !isl::implies(&known, &(a.clone() | b.clone()))?
    {
        return unfit("its statements' domains do not join");
    }
    Ok(hull)
}

/// Whether `twin` computes and writes what `model` would, wherever `known` holds, and no operand is its accumulator.
fn is_twin(model: &Statement, twin: &Statement, known: &Cond) -> Result<bool> {
    let holds = |cond: &Cond| isl::implies(known, cond);
    if model.predicate.is_some() || !does_the_same(model, twin, &holds)? {
        return Ok(false);
    }
    let mut operands = model.reads().filter(|cell| cell.array == model.write.array && **cell != model.write);
    operands.try_fold(true, |apart, cell| Ok(apart && !holds(&same_cell(cell, &model.write))?))
}

/// Whether two accesses always lie a constant number of cells apart, so that unrolled code can tell when they meet.
pub fn in_step(a: &Access, b: &Access) -> bool {
    a.array == b.array && a.subscripts.iter().zip(&b.subscripts).all(|(a, b)| (a.clone() - b).as_constant().is_some())
}
