//! The accesses of a nest as statements: each store is a function of the loads since the store before it.
//!
//! Loads that no store follows in their own loop stay in a register, as a sum does. A temporary stands for it.

use tessel_model::arith::{Cond, Int};
use tessel_model::{Access, Array, ArrayId, Expr, Location, Loop, LoopId, Node, Op, Scop, Statement, Storage, Type};

use super::arrays::Recovered;
use super::nest::{Nest, Traced};
use super::sizes::Sizes;
use super::unused_name;

const COUNTERS: &str = "ijklpqrs";

/// Adds the loops and the statements. The SCoP has the arrays already, in the same order.
pub fn add(scop: &mut Scop, nest: &Nest, arrays: &[Recovered], sizes: &Sizes) {
    let mut cells = vec![None; nest.accesses.len()];
    for (array, recovered) in arrays.iter().enumerate() {
        for (index, subscripts) in &recovered.accesses {
            let subscripts = subscripts.iter().map(|subscript| sizes.express(subscript)).collect();
            cells[*index] = Some(Access { array: ArrayId(array), subscripts });
        }
    }
    let mut writer = Writer { scop, nest, sizes, loops: Vec::new(), register: None, is_held: false };
    let mut reads = Vec::new();
    for (index, (traced, cell)) in nest.accesses.iter().zip(cells).enumerate() {
        let cell = cell.expect("each access lies in an array");
        reads.extend(traced.reads.then(|| cell.clone()));
        let ends_run = nest.accesses.get(index + 1).is_none_or(|next| next.loops != traced.loops);
        if traced.writes {
            writer.store(traced, cell, std::mem::take(&mut reads));
        } else if ends_run {
            let is_used_here = nest.accesses[index..]
                .iter()
                .find(|next| next.writes)
                .is_some_and(|next| next.loops.starts_with(&traced.loops));
            writer.hold(traced, std::mem::take(&mut reads), is_used_here);
        }
    }
}

struct Writer<'a> {
    scop: &'a mut Scop,
    nest: &'a Nest,
    sizes: &'a Sizes,
    /// The nest's number for each loop of the SCoP.
    loops: Vec<usize>,
    register: Option<Access>,
    /// The register holds loads that no store has used yet.
    is_held: bool,
}

impl Writer<'_> {
    fn store(&mut self, traced: &Traced, cell: Access, mut reads: Vec<Access>) {
        if std::mem::take(&mut self.is_held) {
            reads.insert(0, self.register());
        }
        self.push(traced, cell, reads);
    }

    /// `is_used_here`: the next store lies in the same iteration, so the register need not keep an earlier one's value.
    fn hold(&mut self, traced: &Traced, mut reads: Vec<Access>, is_used_here: bool) {
        let register = self.register();
        if std::mem::replace(&mut self.is_held, true) || !is_used_here {
            reads.insert(0, register.clone());
        }
        self.push(traced, register, reads);
    }

    fn register(&mut self) -> Access {
        let declare = || {
            let name = unused_name(["held".into()].into_iter().chain((2..).map(|n| format!("held{n}"))), self.scop);
            self.scop.arrays.push(Array { name, element: Type::F64, storage: Storage::Temporary });
            Access { array: ArrayId(self.scop.arrays.len() - 1), subscripts: Vec::new() }
        };
        self.register.get_or_insert_with(declare).clone()
    }

    fn push(&mut self, traced: &Traced, write: Access, reads: Vec<Access>) {
        let mut value = Expr::default();
        let read = |cell: Access| value.push(Node::new(self.scop[cell.array].element, Op::Read(cell), []));
        let operands: Vec<_> = reads.into_iter().map(read).collect();
        let result = value.push(Node::new(self.scop[write.array].element, Op::Call("f".into()), operands));
        let bound = |(depth, &number): (usize, &usize)| {
            Int::counter(depth).within(0, self.sizes.express(&self.nest.bounds[number]) - 1)
        };
        let statement = Statement {
            domain: Cond::all(traced.loops.iter().enumerate().map(bound)),
            loops: traced.loops.iter().enumerate().map(|(depth, &number)| self.loop_id(number, depth)).collect(),
            write,
            value: value.rooted_at(result),
            predicate: None,
            ordered: false,
            location: Location::default(),
            origin: self.scop.statements.len(),
        };
        self.scop.statements.push(statement);
    }

    fn loop_id(&mut self, number: usize, depth: usize) -> LoopId {
        LoopId(self.loops.iter().position(|&known| known == number).unwrap_or_else(|| {
            let letter = COUNTERS.chars().nth(depth).map(String::from);
            let name = unused_name(letter.into_iter().chain((0..).map(|n| format!("i{depth}_{n}"))), self.scop);
            self.scop.loops.push(Loop { name, location: Location::default(), source_value: None, ends_early: false });
            self.loops.push(number);
            self.loops.len() - 1
        }))
    }
}
