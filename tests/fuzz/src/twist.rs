//! Small changes to a well-known kernel. They make look-alikes, for which its usual transformation is wrong.

use crate::affine::Affine;
use crate::program::{Access, Array, Condition, Expr, Language, Layout, Loop, Statement};
use crate::writer::Writer;

impl Writer {
    pub fn twist(&mut self) {
        self.program.magnitude = None;
        let position = self.rng.usize(..self.program.statements().len());
        let twisted = match self.program.statements()[position].clone() {
            Statement::Loop(nest) => Statement::Loop(self.twist_loop(nest)),
            Statement::Assign(target, value) => self.twist_assignment(target, value),
            other => other,
        };
        self.program.replace(position, vec![twisted]);
    }

    fn twist_loop(&mut self, mut nest: Loop) -> Loop {
        match self.rng.u32(..6) {
            _ if !nest.is_regular() => {}
            0 => nest.step = -nest.step.signum(),
            1 => nest.step = self.rng.i64(2..=3),
            2 => nest.lower[0] = nest.lower[0] + 1,
            3 => nest.upper[0] = nest.upper[0] + self.pick(&[1, -1]),
            4 => nest.upper.push(Affine::size(self.rng.usize(..4))),
            _ => nest.upper = vec![self.pick(&[2, 3, 4, 5, 8, 17, 32]).into()],
        }
        nest
    }

    fn twist_assignment(&mut self, mut target: Access, mut value: Expr) -> Statement {
        let (written, written_rank) = (target.array, target.subscripts.len());
        let mut accesses = value.reads_mut();
        accesses.push(&mut target);
        let indices: Vec<_> = accesses.iter().flat_map(|access| &access.subscripts).map(|s| s.value).collect();
        let access = accesses.swap_remove(self.rng.usize(..accesses.len()));
        let (rank, cell) = (access.subscripts.len(), Expr::Read(access.clone()));
        let subscript = access.subscripts.get_mut(self.rng.usize(..rank.max(1)));
        match (self.rng.u32(..9), subscript) {
            (0 | 1, Some(subscript)) => subscript.value = subscript.value + 1,
            (2, Some(subscript)) => subscript.value = self.pick(&indices),
            (3, Some(subscript)) => subscript.value = subscript.value * 2,
            (5, Some(subscript)) => {
                subscript.modulus = Some(self.pick(&[2.into(), 3.into(), 8.into(), Affine::size(0)]))
            }
            (4, _) if rank == written_rank => access.array = written,
            _ => {
                let condition = self.condition(&indices, cell);
                return Statement::If(condition, vec![Statement::Assign(target, value)], Vec::new());
            }
        }
        Statement::Assign(target, value)
    }

    /// Unrolls an innermost loop as its author might have, with a second loop for the remainder.
    pub fn unroll(&mut self) {
        let is_loop = |statement: &Statement| matches!(statement, Statement::Loop(_));
        let suits = |nest: &Loop| nest.is_plain() && !nest.body.iter().any(is_loop);
        let loops = self.program.statements().into_iter().enumerate().filter_map(|(at, statement)| match statement {
            Statement::Loop(nest) if suits(nest) => Some((at, nest.clone())),
            _ => None,
        });
        let Some((position, nest)) = self.shuffled(loops.collect::<Vec<_>>()).pop() else { return };
        let factor = self.pick(&[2, 2, 4, 4, 4, 8]);
        let mut body = Vec::new();
        for distance in 0..factor {
            let mut copy = nest.body.clone();
            copy.iter_mut().for_each(|statement| statement.advance(nest.counter, distance));
            body.extend(copy);
        }
        let upper = nest.upper.iter().map(|&upper| upper - (factor - 1)).collect();
        let unrolled = Loop { upper, step: factor, body, ..nest.clone() };
        let remainder = Loop { remainder_of: Some(factor), ..nest };
        self.program.replace(position, vec![Statement::Loop(unrolled), Statement::Loop(remainder)]);
    }

    /// Moves the range of the first loop far from 0, so that the model holds large constants.
    pub fn move_far(&mut self) {
        let (style, language) = (self.program.style, self.program.language);
        let distance = match style.size_type.bytes().min(style.counter_type.bytes()) {
            8 if language != Language::Fortran => self.pick(&[800_000_000, 1 << 38]),
            4.. => 1_000_000,
            _ => return,
        };
        let Some(Statement::Loop(nest)) = self.program.body.first_mut() else { return };
        nest.lower.iter_mut().chain(&mut nest.upper).for_each(|bound| *bound = *bound + distance);
        nest.body.iter_mut().for_each(|statement| statement.advance(nest.counter, -distance));
    }

    /// A test of some of `indices`, or of the value of `cell`.
    pub fn condition(&mut self, indices: &[Affine], cell: Expr) -> Condition {
        if indices.is_empty() || self.chance(45) {
            let bound = Expr::Constant(self.pick(&[0, 0, 3]));
            return Condition::Less(self.element, bound, cell);
        }
        let (a, b) = (self.pick(indices), self.pick(indices));
        match self.rng.u32(..5) {
            0 => Condition::Zero(a - b - self.rng.i64(0..2)),
            1 => Condition::Remainder(a + b.sides().0, self.rng.i64(2..=4), self.rng.i64(0..2)),
            2 => Condition::NonNegative(Affine::size(self.rng.usize(..4)) - a - b),
            3 => Condition::NonNegative(a - self.rng.i64(1..6)),
            _ => Condition::NonNegative(a - b * self.rng.i64(1..=2)),
        }
    }

    /// Stores some scalars and counters after the nests, so that their last values matter.
    pub fn observe_locals(&mut self) {
        let is_scalar = |array: &Array| array.layout == Layout::Local && array.rank == 0;
        let scalars = self.program.array_ids().filter(|&id| is_scalar(self.program.array(id))).map(|id| id.get());
        let values: Vec<_> = scalars.chain((0..2).map(|at| Expr::Index(Affine::counter(at)))).collect();
        let percent = if self.chance(25) { 60 } else { 0 };
        let results = self.declare(Array::new(self.element, 1, Layout::Flat));
        for (at, value) in (0..).zip(values) {
            if self.chance(percent) {
                self.program.body.push(results.at([Affine::from(at)]).set(value));
            }
        }
    }
}
