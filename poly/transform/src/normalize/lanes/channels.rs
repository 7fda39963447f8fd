//! Makes one loop of a row's pixels and their interleaved channels. The order of the instances stays.
//!
//! ```text
//! for x: 0 <= x < w {
//!   out[x][0] = in[x + 1][0] + in[x][0]         for x: 0 <= x < 3*w
//!   out[x][1] = in[x + 1][1] + in[x][1]    =>     out[x] = in[x + 3] + in[x]
//!   out[x][2] = in[x + 1][2] + in[x][2]
//! }
//! ```

use tessel_analysis::dataflow::conjuncts;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::{
    Access, ArrayId, Expr, IntTest, Loop, LoopId, Node, NodeId, Op, Operator, Scop, Statement, Storage, Type,
};

use super::columns::{Column, MOST_CHANNELS, moves};
use crate::normalize::is_counter_from;

/// Sees to it that all of a column's body is one loop over channels, from 0, and gives their number. LLVM has mostly
/// unrolled that loop.
pub fn roll(scop: &mut Scop, column: Column) -> Option<i64> {
    (2..=MOST_CHANNELS)
        .rev()
        .find(|&count| is_rolled(scop, column, count) || roll_copies(scop, column, count).is_some())
}

fn is_rolled(scop: &Scop, column: Column, count: i64) -> bool {
    let (body, depth) = (&scop.statements[column.body(scop)], column.depth + 1);
    let bounds = Int::counter(depth).within(0, count - 1);
    let is_inside = |each: &Statement| {
        let own: Vec<_> =
            conjuncts(&each.domain).iter().filter(|part| part.mentions(&|var| var == Var::Counter(depth))).collect();
        each.depth() > depth
            && each.loops[depth] == body[0].loops[depth]
            && own.len() == 2
            && own.iter().all(|part| conjuncts(&bounds).contains(part))
    };
    body.iter().all(is_inside)
}

fn roll_copies(scop: &mut Scop, column: Column, count: i64) -> Option<()> {
    let (range, depth) = (column.body(scop), column.depth + 1);
    let length =
        Some(range.len() / count as usize).filter(|length| *length > 0 && length * count as usize == range.len())?;
    let ranges: Vec<_> = range.clone().step_by(length).map(|start| start..start + length).collect();
    let own: Vec<_> = ranges.iter().map(|range| column.own_temporaries(scop, range.clone())).collect();
    let types = |arrays: &[ArrayId]| arrays.iter().map(|&array| scop[array].element).collect::<Vec<_>>();
    let nesting = |copy: &[Statement]| {
        let shared = |pair: &[Statement]| pair[0].loops.iter().zip(&pair[1].loops).filter(|(a, b)| a == b).count();
        (copy.iter().map(Statement::depth).collect::<Vec<_>>(), copy.windows(2).map(shared).collect::<Vec<_>>())
    };
    let copies: Vec<_> = scop.statements[range.clone()].chunks(length).collect();
    let are_apart = copies
        .windows(2)
        .all(|pair| pair[1][0].loops.get(depth).is_none_or(|inner| !pair[0][length - 1].loops.contains(inner)));
    let is_alike = |at: usize| types(&own[at]) == types(&own[0]) && nesting(copies[at]) == nesting(copies[0]);
    if !are_apart || !(0..copies.len()).all(is_alike) {
        return None;
    }

    // Each copy makes room for the new counter, and takes its channel's part of the first copy's temporaries.
    let in_loop = |at: usize, channel: usize| {
        let deeper = |var| {
            if let Var::Counter(inner) = var
                && inner >= depth
            {
                Some(Int::counter(inner + 1))
            } else {
                None
            }
        };
        copies[channel][at].substitute(&deeper).map_accesses(&|access| {
            let mut access = access.clone();
            if let Some(index) = own[channel].iter().position(|&array| array == access.array) {
                access.array = own[0][index];
                access.subscripts.insert(depth, (channel as i64).into());
            }
            access
        })
    };
    let rolled =
        |at| common_statement(&(0..copies.len()).map(|channel| in_loop(at, channel)).collect::<Vec<_>>(), depth);
    let mut body = (0..length).map(rolled).collect::<Option<Vec<_>>>()?;
    for statement in &mut body {
        statement.loops.insert(depth, LoopId(scop.loops.len()));
        statement.domain = statement.domain.clone() & Int::counter(depth).within(0, count - 1);
        statement.loops[depth + 1..].iter().for_each(|&inner| scop[inner].source_value = None);
    }
    scop.loops.push(Loop { name: "channel'".into(), source_value: None, ..scop[column.id].clone() });
    scop.statements.splice(range, body);
    Some(())
}

/// The statement that is each of `copies` in turn, as the counter at `depth` goes through them.
fn common_statement(copies: &[Statement], depth: usize) -> Option<Statement> {
    let first = &copies[0];
    let shape = |each: &Statement| (each.ordered, each.predicate.is_some());
    if copies.iter().any(|each| each.domain != first.domain || shape(each) != shape(first)) {
        return None;
    }
    let predicates: Vec<_> = copies.iter().filter_map(|each| each.predicate.as_ref()).collect();
    Some(Statement {
        write: common_access(&copies.iter().map(|each| &each.write).collect::<Vec<_>>(), depth)?,
        value: common_expr(&copies.iter().map(|each| &each.value).collect::<Vec<_>>(), depth)?,
        predicate: if predicates.is_empty() { None } else { Some(common_expr(&predicates, depth)?) },
        ..first.clone()
    })
}

fn common_access(copies: &[&Access], depth: usize) -> Option<Access> {
    let array = Some(copies[0].array).filter(|&array| copies.iter().all(|each| each.array == array))?;
    let subscript = |at: usize| common_int(&copies.iter().map(|each| &each.subscripts[at]).collect::<Vec<_>>(), depth);
    Some(Access { array, subscripts: (0..copies[0].subscripts.len()).map(subscript).collect::<Option<_>>()? })
}

fn common_int(copies: &[&Int], depth: usize) -> Option<Int> {
    let step = (copies[1].clone() - copies[0]).as_constant()?;
    let is_even = (0..).zip(copies).all(|(channel, &each)| *each == copies[0].clone() + channel * step);
    is_even.then(|| Int::counter(depth) * step + copies[0])
}

/// Constants and inputs may differ, as a gain for each channel does. They become a selection.
fn common_expr(copies: &[&Expr], depth: usize) -> Option<Expr> {
    let (mut common, mut ids) = (Expr::default(), Vec::<NodeId>::new());
    copies.iter().all(|each| each.nodes().len() == copies[0].nodes().len()).then_some(())?;
    for (at, first) in copies[0].nodes().iter().enumerate() {
        let nodes: Vec<_> = copies.iter().map(|each| &each.nodes()[at]).collect();
        nodes.iter().all(|each| Node { op: first.op.clone(), ..(*each).clone() } == *first).then_some(())?;
        let reads = nodes.iter().map(|each| if let Op::Read(access) = &each.op { Some(access) } else { None });
        let op = if nodes.iter().all(|each| each.op == first.op) {
            first.op.clone()
        } else if nodes.iter().all(|each| matches!(each.op, Op::Constant(_) | Op::Input(_))) {
            ids.push(by_channel(&mut common, &nodes, depth));
            continue;
        } else {
            Op::Read(common_access(&reads.collect::<Option<Vec<_>>>()?, depth)?)
        };
        let operands = first.operands.iter().map(|operand| ids[operand.0]).collect();
        ids.push(common.push(Node { op, operands, ..*first }));
    }
    Some(common.rooted_at(ids[copies[0].root().0]))
}

fn by_channel(expr: &mut Expr, leaves: &[&Node], depth: usize) -> NodeId {
    let channel = expr.push(Node::new(Type::Int(8), Op::Index(Int::counter(depth)), []));
    let first = expr.push(leaves[0].clone());
    (0..).zip(leaves).skip(1).fold(first, |earlier, (number, &leaf)| {
        let number = expr.push(Node::new(Type::Int(8), Op::Constant(number), []));
        let is_it = expr.push(Node::new(Type::Int(1), Op::Apply(Operator::ICmp(IntTest::Eq)), [channel, number]));
        let own = expr.push(leaf.clone());
        expr.push(Node::new(leaf.ty, Op::Apply(Operator::Select), [is_it, own, earlier]))
    })
}

/// Merges the loop that [`roll`] has left into the column's, if each access then runs along memory or can go into a
/// table. Says whether it did; if not, the model is spoiled.
pub fn merge(scop: &mut Scop, column: Column, count: i64) -> bool {
    let (range, depth) = (column.body(scop), column.depth + 1);
    let own = column.own_temporaries(scop, range.clone());
    let accesses: Vec<_> = scop.statements[range.clone()].iter().flat_map(Statement::accesses).cloned().collect();
    for access in accesses.iter().filter(|access| moves(access, column.depth) && moves(access, depth)) {
        join_last_dimensions(scop, access, count);
    }
    let (merged, pixel) = (Int::from(column.var()), Int::from(column.var()).floor_div(count));
    let value = |var| match var {
        Var::Counter(at) if at == column.depth => Some(pixel.clone()),
        Var::Counter(at) if at == depth => Some(merged.clone() - pixel.clone() * count),
        Var::Counter(at) if at > depth => Some(Int::counter(at - 1)),
        _ => None,
    };
    let has_channel = |access: &Access| access.subscripts.get(depth) == Some(&Int::counter(depth));
    if !accesses.iter().filter(|access| own.contains(&access.array)).all(has_channel) {
        return false;
    }
    for at in range.clone() {
        let Some(domain) = merged_domain(&scop.statements[at].domain, column, count) else { return false };
        let mut statement = scop.statements[at].substitute(&value).map_accesses(&|access| {
            let mut access = access.clone();
            if own.contains(&access.array) {
                access.subscripts.splice(column.depth..=depth, [merged.clone()]);
            }
            access
        });
        statement.loops.remove(depth);
        statement.loops[column.depth..].iter().for_each(|&id| scop[id].source_value = None);
        scop.statements[at] = Statement { domain, ..statement };
    }
    let is_plain = |value: &Int| !(value.clone() - merged.clone() * value.coefficient(column.var())).uses(column.var());
    let is_of_row = |value: &Int| !value.mentions(&|var| is_counter_from(0)(var) && var != column.var());
    let fits = |access: &Access| {
        access.subscripts.iter().all(is_plain)
            || !scop.is_written(access.array) && access.subscripts.iter().all(is_of_row)
    };
    scop.statements[range].iter().all(|each| moves(&each.write, column.depth) && each.accesses().all(fits))
}

/// Turns `a[y][x][c]` into `a[y][3*x + c]` throughout, if the pixels lie side by side.
fn join_last_dimensions(scop: &mut Scop, access: &Access, count: i64) {
    let (array, rank) = (access.array, access.subscripts.len());
    let strides = match &mut scop[array].storage {
        Storage::Memory { strides, .. } if rank >= 2 => strides,
        Storage::Rows { strides, .. } if rank >= 3 => strides,
        _ => return,
    };
    if strides.len() != rank || strides[rank - 2] != strides[rank - 1].clone() * count {
        return;
    }
    strides.remove(rank - 2);
    let joined = |access: &Access| {
        let mut access = access.clone();
        if access.array == array {
            let pixel = access.subscripts.remove(rank - 2);
            access.subscripts[rank - 2] = pixel * count + &access.subscripts[rank - 2];
        }
        access
    };
    scop.statements.iter_mut().for_each(|statement| *statement = statement.map_accesses(&joined));
}

/// With three channels, `x >= a` becomes `x >= 3*a`, and `x <= b` becomes `x <= 3*b + 2`.
fn merged_domain(domain: &Cond, column: Column, count: i64) -> Option<Cond> {
    let (channel, counter) = (Var::Counter(column.depth + 1), Int::from(column.var()));
    let shallower = |var| {
        if let Var::Counter(at) = var
            && at > column.depth
        {
            Some(Int::counter(at - 1))
        } else {
            None
        }
    };
    let mut parts = Vec::new();
    for part in conjuncts(domain).iter().filter(|part| !part.mentions(&|var| var == channel)) {
        if !part.mentions(&|var| var == column.var()) {
            parts.push(part.substitute(&shallower));
            continue;
        }
        for bound in part.inequalities()? {
            let factor = bound.coefficient(column.var());
            let rest = bound - counter.clone() * factor;
            let scaled = (!rest.uses(column.var())).then(|| rest.substitute(&shallower) * count)?;
            parts.push(match factor {
                0 => scaled.at_least(0),
                1 => counter.clone().at_least(-scaled),
                -1 => counter.clone().at_most(scaled + (count - 1)),
                _ => return None,
            });
        }
    }
    Some(Cond::all(parts))
}
