//! Conditional updates, which LLVM turns into `t = p ? v : t`.

use tessel_analysis::dataflow::{Dataflow, Point, Span, same_cell};
use tessel_model::{Expr, IntTest, Node, NodeId, Op, Operator, Result, Scop, Statement, StatementId, Type};

use super::{copied, is_scalar, read, replace, writers};

/// Reloads each scalar that mirrors a cell, as in `C = v if p; t = p ? v : t`, so that the cell can take its place.
pub fn mirrors(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    let mut changed = false;
    for id in scop.statement_ids() {
        let Some(update) = as_predicated(&scop[id]).filter(|update| is_scalar(scop, &update.write)) else { continue };
        for store in scop.statement_ids().take(id.0) {
            if !is_twin(scop, flow, store, id, &update)? {
                continue;
            }
            // By induction: if the two are equal before the store, given that every earlier update was a reload,
            // then so is this one.
            let (mut reloading, cell) = (scop.clone(), &scop[store].write);
            reloading[id].value = read(scop, cell);
            if replace::is_held(&reloading, flow, &update.write, store, cell)? {
                (*scop, changed) = (reloading, true);
                break;
            }
        }
    }
    Ok(changed)
}

/// Whether `store` makes the same update as `id`, to another cell, and nothing changes either side in between.
fn is_twin(scop: &Scop, flow: &Dataflow, store: StatementId, id: StatementId, update: &Statement) -> Result<bool> {
    let twin = &scop[store];
    let alike = (&twin.loops, &twin.domain, &twin.predicate, &twin.value)
        == (&update.loops, &update.domain, &update.predicate, &update.value);
    if !alike || is_scalar(scop, &twin.write) {
        return Ok(false);
    }
    let (from, to) = (&Point::own(scop, store), &Point::own(scop, id));
    let span = Span { cond: &twin.domain, from, to, dims: twin.depth() };
    for cell in update.accesses() {
        if flow.is_possible(&(twin.domain.clone() & same_cell(cell, &twin.write)))?
            || flow.is_written(scop, span, cell, &|_| false)?
        {
            return Ok(false);
        }
    }
    Ok(!flow.is_written(scop, span, &twin.write, &|_| false)?)
}

/// Turns `u = v if p; t = p ? u : t` into `t = v if p`, where `v` cannot be evaluated unless `p` holds.
pub fn guarded_values(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    for id in scop.statement_ids() {
        let Some(update) = as_predicated(&scop[id]) else { continue };
        let Some(value) = copied(&update.value).filter(|cell| is_scalar(scop, cell)).cloned() else { continue };
        if writers(scop, value.array).iter().any(|&writer| scop[writer].predicate.is_some()) {
            let mut joined = scop.clone();
            joined[id] = update;
            if replace::recompute(&mut joined, flow, &value, 0)? {
                *scop = joined;
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Turns `C = v if v < C` on integers into `C = min(C, v)`, which may be reordered. That stores where the source
/// did not, so the cell must be one that the SCoP is sure to write anyway.
pub fn extremes(scop: &mut Scop, flow: &Dataflow) -> Result<bool> {
    let mut changed = false;
    for id in scop.statement_ids() {
        let Some(value) = as_extreme(&scop[id]) else { continue };
        let mut is_written = false;
        for other in scop.statements.iter().filter(|other| other.write == scop[id].write && other.predicate.is_none()) {
            is_written = is_written
                || scop[id].loops.starts_with(&other.loops) && flow.implies(&scop[id].domain, &other.domain)?;
        }
        if is_written {
            (scop[id].value, scop[id].predicate, changed) = (value, None, true);
        }
    }
    Ok(changed)
}

fn as_extreme(statement: &Statement) -> Option<Expr> {
    let mut expr = statement.predicate.clone().filter(|predicate| !predicate.has_calls())?;
    let (Op::Apply(Operator::ICmp(test)), &[left, right]) = (&expr[expr.root()].op, &expr[expr.root()].operands[..])
    else {
        return None;
    };
    // The operator where the new value is on the left, and where it is on the right.
    let names = match test {
        IntTest::Slt | IntTest::Sle => ["smin", "smax"],
        IntTest::Sgt | IntTest::Sge => ["smax", "smin"],
        IntTest::Ult | IntTest::Ule => ["umin", "umax"],
        IntTest::Ugt | IntTest::Uge => ["umax", "umin"],
        IntTest::Eq | IntTest::Ne => return None,
    };
    let compares = |&(new, old): &(NodeId, NodeId)| {
        expr.rooted_at(new) == statement.value && expr[old].op == Op::Read(statement.write.clone())
    };
    let name = names[[(left, right), (right, left)].iter().position(compares)?];
    let root = expr.push(Node::new(statement.value.ty(), Op::Intrinsic(format!("llvm.{name}")), [left, right]));
    Some(expr.rooted_at(root))
}

/// `t = v if p`, for a statement `t = p ? v : t` or `t = !p ? t : v`.
fn as_predicated(statement: &Statement) -> Option<Statement> {
    let (expr, own) = (&statement.value, Op::Read(statement.write.clone()));
    let (Op::Apply(Operator::Select), &[test, then, otherwise]) =
        (&expr[expr.root()].op, &expr[expr.root()].operands[..])
    else {
        return None;
    };
    if statement.predicate.is_some() || expr.has_calls() {
        return None;
    }
    let (predicate, value) = match (expr[then].op == own, expr[otherwise].op == own) {
        (false, true) => (expr.rooted_at(test), then),
        (true, false) => (negated(expr.rooted_at(test)), otherwise),
        _ => return None,
    };
    Some(Statement { predicate: Some(predicate), value: expr.rooted_at(value), ..statement.clone() })
}

fn negated(mut test: Expr) -> Expr {
    let operands = [test.root(), test.push(Node::new(Type::Int(1), Op::Constant(1), []))];
    let root = test.push(Node::new(Type::Int(1), Op::Apply(Operator::Xor), operands));
    test.rooted_at(root)
}
