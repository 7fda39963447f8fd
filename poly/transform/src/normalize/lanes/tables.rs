//! Computes what depends on the column alone once, and not in each row.
//!
//! ```text
//! for y { for x { out[y][x] = in[y][x] * cos(x * step) } }
//!
//! =>   for x { table[x] = cos(x * step) }   for y { for x { out[y][x] = in[y][x] * table[x] } }
//! ```
//!
//! Unless statements are `ordered`, none ends the nest early, and making a call once sets `errno` as making it often does.

use std::collections::BTreeSet;

use isl_rs::DimType;
use tessel_analysis::dataflow::{Dataflow, conjuncts, counters};
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{
    Access, Array, ArrayId, Expr, Loop, LoopId, Node, NodeId, Op, Operation, Result, Scop, Statement, StatementId,
    Storage, isl,
};

use super::columns::{self, Column};
use crate::normalize::{domains, is_counter_from, read, replace_reads, users, writers};

/// The simple operations that repay a load from a table. A dear one does alone.
const LEAST_WORK: usize = 4;
const MOST_TABLES: usize = 12;
/// The most nodes that an expression may grow to as temporaries are put into it.
const MOST_NODES: usize = 200;

/// A value in the column's counter, which is `Var::Counter(0)` here.
#[derive(PartialEq)]
struct Table {
    value: Expr,
    domain: Cond,
}

/// Gives the outermost loops of the nests that now read a table.
pub fn tabulate(scop: &mut Scop, flow: &Dataflow) -> Result<BTreeSet<LoopId>> {
    let mut nests = BTreeSet::new();
    if scop.statements.iter().any(|each| each.ordered) {
        return Ok(nests);
    }
    for column in columns::all(scop) {
        let (mut changed, nest) = (scop.clone(), scop.statements[column.body(scop).start].loops[0]);
        inline_temporaries(&mut changed, column);
        if fill_tables(&mut changed, column, flow)? {
            *scop = changed;
            nests.insert(nest);
        }
    }
    Ok(nests)
}

/// Puts the temporaries that depend on the column alone into their readers, so that their work is seen whole.
fn inline_temporaries(scop: &mut Scop, column: Column) {
    for array in column.own_temporaries(scop, column.body(scop)) {
        let [id] = writers(scop, array)[..] else { continue };
        let (writer, readers) = (scop[id].clone(), users(scop, array));
        let is_movable = writer.predicate.is_none() && writer.write.subscripts == counters(0..writer.depth());
        let fits = |&reader: &StatementId| scop[reader].value.nodes().len() + writer.value.nodes().len() <= MOST_NODES;
        // A call must still be made wherever it was.
        let covers = |&reader: &StatementId| {
            reader != id && scop[reader].predicate.is_none() && scop[reader].domain == writer.domain
        };
        if is_movable
            && is_of_column(scop, &writer.value, column)[writer.value.root().0]
            && readers.iter().all(fits)
            && (!writer.value.may_trap() || readers.iter().any(covers))
        {
            for reader in readers {
                replace_reads(&mut scop[reader], &|access, _| (access.array == array).then(|| writer.value.clone()));
            }
            scop.statements.remove(id.0);
        }
    }
}

fn fill_tables(scop: &mut Scop, column: Column, flow: &Dataflow) -> Result<bool> {
    let (range, mut tables, mut fillers) = (column.body(scop), Vec::<Table>::new(), Vec::<Statement>::new());
    let to_table = |var| (var == column.var()).then(|| Int::counter(0));
    for at in range.clone() {
        let statement = scop.statements[at].clone();
        let terms = worthy_terms(scop, &statement, column);
        if terms.is_empty() || tables.len() + terms.len() > MOST_TABLES {
            continue;
        }
        let Some(domain) = shadow(scop, &statement, column, flow)? else { continue };
        let mut reads = Vec::new();
        for &term in &terms {
            let table = Table { value: statement.value.rooted_at(term).substitute(&to_table), domain: domain.clone() };
            let index = tables.iter().position(|known| *known == table).unwrap_or(tables.len());
            if index == tables.len() {
                // Tables with one domain share a loop.
                let beside = fillers.last().filter(|last| last.domain == domain).map(|last| last.loops[0]);
                fillers.push(filler(scop, &table, &statement, column, beside));
                tables.push(table);
            }
            reads
                .push(read(scop, &Access { array: fillers[index].write.array, subscripts: vec![column.var().into()] }));
        }
        scop.statements[at].value = statement
            .value
            .rewrite(|copy, id, _| terms.iter().position(|&term| term == id).map(|index| copy.append(&reads[index])));
    }
    let nest = scop.statements[range.start].loops[0];
    let start = scop.statements.iter().position(|each| each.loops.first() == Some(&nest)).expect("it has statements");
    scop.statements.splice(start..start, fillers);
    Ok(!tables.is_empty())
}

fn filler(scop: &mut Scop, table: &Table, user: &Statement, column: Column, beside: Option<LoopId>) -> Statement {
    let name = format!("table.{}", scop.arrays.len());
    scop.arrays.push(Array { name, element: table.value.ty(), storage: Storage::Temporary });
    let id = beside.unwrap_or_else(|| {
        scop.loops.push(Loop { source_value: None, ..scop[column.id].clone() });
        LoopId(scop.loops.len() - 1)
    });
    let write = Access { array: ArrayId(scop.arrays.len() - 1), subscripts: vec![Int::counter(0)] };
    Statement {
        loops: vec![id],
        domain: table.domain.clone(),
        write,
        value: table.value.clone(),
        predicate: None,
        ..*user
    }
}

/// The largest parts of a statement's value that depend on the column alone, and are work enough.
fn worthy_terms(scop: &Scop, statement: &Statement, column: Column) -> Vec<NodeId> {
    let (value, is_own) = (&statement.value, is_of_column(scop, &statement.value, column));
    let is_largest = |&id: &NodeId| {
        let is_taken_out = |(node, is_own): (&Node, &bool)| !is_own && node.operands.contains(&id);
        is_own[id.0] && (id == value.root() || value.nodes().iter().zip(&is_own).any(is_taken_out))
    };
    let is_worthy = |&id: &NodeId| {
        let term = value.rooted_at(id);
        // Under a predicate the source may never evaluate it.
        let is_safe = statement.predicate.is_none() || !term.may_trap() && !term.nodes().iter().any(touches_memory);
        is_safe && work(&term, column) >= LEAST_WORK
    };
    (0..value.nodes().len()).map(NodeId).filter(is_largest).filter(is_worthy).collect()
}

fn touches_memory(node: &Node) -> bool {
    matches!(node.op, Op::Read(_))
}

/// For each node, whether no other counter changes it, and nothing that the SCoP writes.
fn is_of_column(scop: &Scop, expr: &Expr, column: Column) -> Vec<bool> {
    let is_own = |value: &Int| !value.mentions(&|var| is_counter_from(0)(var) && var != column.var());
    let mut all: Vec<bool> = Vec::new();
    for node in expr.nodes() {
        all.push(match &node.op {
            Op::Read(access) => !scop.is_written(access.array) && access.subscripts.iter().all(is_own),
            Op::Index(value) => is_own(value),
            _ => node.operands.iter().all(|operand| all[operand.0]),
        });
    }
    all
}

/// The operations that a term takes for each column. LLVM hoists the others.
fn work(term: &Expr, column: Column) -> usize {
    let (mut varies, mut sum) = (Vec::<bool>::new(), 0);
    for node in term.nodes() {
        let indices = match &node.op {
            Op::Read(access) => &access.subscripts[..],
            Op::Index(value) => std::slice::from_ref(value),
            _ => &[],
        };
        let moving: Vec<_> = indices.iter().filter(|value| value.uses(column.var())).collect();
        varies.push(!moving.is_empty() || node.operands.iter().any(|operand| varies[operand.0]));
        sum += match node.operation() {
            _ if !varies[varies.len() - 1] => 0,
            operation if operation.is_dear() || moving.iter().any(|value| !value.is_linear()) => LEAST_WORK,
            Operation::Leaf => usize::from(!touches_memory(node)),
            Operation::Bits | Operation::Extend => 0,
            _ => 1,
        };
    }
    sum
}

/// The columns in which a statement ever runs, in `Var::Counter(0)`, if they are one range.
fn shadow(scop: &Scop, statement: &Statement, column: Column, flow: &Dataflow) -> Result<Option<Cond>> {
    let swapped = statement.domain.substitute(&|var| match var {
        Var::Counter(0) => Some(column.var().into()),
        _ => (var == column.var()).then(|| Int::counter(0)),
    });
    let plain = Cond::all(conjuncts(&swapped).iter().filter(|part| isl::dimensions(part) <= 1).cloned());
    let shadow =
        isl::to_set(&swapped, statement.depth())?.project_out(DimType::Set, 1, statement.depth() as u32 - 1)?;
    let rest = isl::gist(&isl::set_to_cond(&shadow)?, &(plain.clone() & scop.context.clone()))?;
    let domain = domains::convex(&(plain & rest), &scop.context, flow)?;
    let has_bound = |domain: &Cond, sign: i64| {
        columns::constraints(domain).any(|bound| bound.coefficient(Var::Counter(0)).signum() == sign)
    };
    Ok(domain.filter(|domain| has_bound(domain, 1) && has_bound(domain, -1)))
}
