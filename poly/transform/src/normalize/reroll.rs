//! Makes a loop again of the copies that LLVM's full unrolling has left. The order of the instances stays.

use tessel_analysis::dataflow::Dataflow;
use tessel_model::arith::{Int, Var};
use tessel_model::{Access, Expr, Loop, LoopId, Node, Op, Result, Scop, Statement};

/// Fewer copies, such as those for the channels of a pixel, fill no vector and are better left unrolled.
const MIN_COPIES: usize = 4;

/// The most statements in the body of a new loop.
const MAX_BODY: usize = 4;

pub fn copies(scop: &mut Scop, _: &Dataflow) -> Result<bool> {
    let count = scop.statements.len();
    let mut start = 0;
    while start < scop.statements.len() {
        if let Some((mut body, trips)) = (1..=MAX_BODY).find_map(|length| rolled(&scop.statements[start..], length)) {
            let depth = body[0].depth();
            for statement in &mut body {
                statement.loops.push(LoopId(scop.loops.len()));
                statement.domain = statement.domain.clone() & Int::counter(depth).within(0, trips as i64 - 1);
            }
            scop.loops.push(Loop {
                name: format!("unrolled.{}", scop.loops.len()),
                location: body[0].location,
                source_value: None,
                ends_early: false,
            });
            scop.statements.splice(start..start + trips * body.len(), body);
        }
        start += 1;
    }
    Ok(scop.statements.len() < count)
}

/// The body of `length` statements that `statements` start with copies of, in one more counter, and how many copies.
fn rolled(statements: &[Statement], length: usize) -> Option<(Vec<Statement>, usize)> {
    let run = statements.chunk_by(|a, b| a.loops == b.loops).next().filter(|run| run.len() >= MIN_COPIES * length)?;
    let counter = Var::Counter(run[0].depth());
    let body = (0..length).map(|at| through(&run[at], &run[at + length], counter)).collect::<Option<Vec<_>>>()?;
    let is_copy = |(trip, copy): &(i64, &[Statement])| {
        body.iter().zip(*copy).all(|(model, statement)| {
            let expected = model.substitute(&|var| (var == counter).then(|| (*trip).into()));
            Statement { location: statement.location, origin: statement.origin, ..expected } == *statement
        })
    };
    let trips = (0..).zip(run.chunks_exact(length)).take_while(is_copy).count();
    (trips >= MIN_COPIES).then_some((body, trips))
}

/// The only statement that can be `first` where `counter` is 0 and `second` where it is 1.
fn through(first: &Statement, second: &Statement, counter: Var) -> Option<Statement> {
    let line = |a: &Int, b: &Int| Some(Int::from(counter) * (b.clone() - a).as_constant()? + a);
    let access = |a: &Access, b: &Access| {
        let subscripts = a.subscripts.iter().zip(&b.subscripts).map(|(a, b)| line(a, b));
        Some(Access { array: a.array, subscripts: subscripts.collect::<Option<_>>().filter(|_| a.array == b.array)? })
    };
    let expr = |a: &Expr, b: &Expr| {
        a.rewrite(|copy, id, node| {
            let op = match (&node.op, &b.nodes().get(id.0)?.op) {
                (Op::Read(a), Op::Read(b)) => Op::Read(access(a, b)?),
                (Op::Index(a), Op::Index(b)) => Op::Index(line(a, b)?),
                _ => return None,
            };
            Some(copy.push(Node::new(node.ty, op, [])))
        })
    };
    let write = access(&first.write, &second.write)?;
    let predicate = first.predicate.as_ref().map(|own| expr(own, second.predicate.as_ref().unwrap_or(own)));
    Some(Statement { write, value: expr(&first.value, &second.value), predicate, ..first.clone() })
}
