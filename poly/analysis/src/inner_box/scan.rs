//! The loops that visit the points of a split in lexicographic order.

use tessel_model::Result;
use tessel_model::arith::{Cond, Int, Var};
use tessel_model::isl::{self, Ast};

use super::tighten::tighten;
use super::{InnerBox, Piece, Split};

impl Split {
    /// Dimension `d` counts in `Var::Local(d)`. A visit's index is 0 in a border, and `1 + b` in box `b`.
    ///
    /// At sizes where the first box is empty, plain loops visit the whole domain. So the pieces may count on the box,
    /// and need few of the domain's bounds.
    pub fn loops(&self) -> Result<Ast> {
        let plain = self.scan_border(&self.domain, 0, &Cond::TRUE)?;
        if self.boxes.is_empty() {
            return Ok(plain);
        }
        let InnerBox { lower, upper, .. } = self.corners(0);
        let has_box = Cond::all(lower.into_iter().zip(upper).map(|(lower, upper)| lower.at_most(upper)));
        let pieces = self.scan(&self.root, 0, &has_box)?;
        let corners = self.definitions().into_iter().map(|(local, value)| Int::from(local).equals(value));
        Ok(tighten(Ast::If { cond: has_box, then: pieces.into(), otherwise: plain.into() }, &Cond::all(corners)))
    }

    /// Scans the dimensions from `level` on; the loops around have bound the others, and `known` holds for them.
    fn scan(&self, piece: &Piece, level: usize, known: &Cond) -> Result<Ast> {
        match piece {
            Piece::Border(points) => self.scan_border(points, level, known),
            Piece::Around(index, borders) => self.scan_around(*index, borders, 0, level, known),
        }
    }

    fn scan_around(&self, index: usize, borders: &[[Piece; 2]], dim: usize, level: usize, known: &Cond) -> Result<Ast> {
        let Some([before, after]) = borders.get(dim) else {
            return Ok(Ast::Visit { index: 1 + index, counters: (0..self.dims).map(Int::local).collect() });
        };
        let InnerBox { lower, upper, .. } = self.corners(index);
        let (counter, lower, upper) = (Int::local(dim), lower[dim].clone(), upper[dim].clone());
        let within = known.clone() & counter.clone().within(&lower, &upper);
        let inside = self.scan_around(index, borders, dim + 1, level.max(dim + 1), &within)?;
        if dim >= level {
            let inside = Ast::For { var: Var::Local(dim), lower, upper, step: 1, body: Box::new(inside) };
            return Ok(Ast::Block(vec![self.scan(before, dim, known)?, inside, self.scan(after, dim, known)?]));
        }
        let mut choice = inside;
        for (border, cond) in [(after, counter.clone().above(upper)), (before, counter.below(lower))] {
            let there = known.clone() & cond.clone();
            if isl::is_satisfiable(&there)? {
                choice =
                    Ast::If { cond, then: Box::new(self.scan(border, level, &there)?), otherwise: Box::new(choice) };
            }
        }
        Ok(choice)
    }

    fn scan_border(&self, points: &Cond, level: usize, known: &Cond) -> Result<Ast> {
        if *points == Cond::FALSE {
            return Ok(Ast::Block(Vec::new()));
        }
        let points = points.substitute(&|var| match var {
            Var::Counter(dim) => Some(dim.checked_sub(level).map_or(Int::local(dim), Int::counter)),
            _ => None,
        });
        let inner = self.dims - level;
        let mut loops = isl::scan(&[(points, inner, (0..inner).map(Int::counter).collect())], known, level)?;
        prepend_counters(&mut loops, level);
        Ok(loops)
    }
}

fn prepend_counters(loops: &mut Ast, level: usize) {
    match loops {
        Ast::Block(parts) => parts.iter_mut().for_each(|part| prepend_counters(part, level)),
        Ast::For { body, .. } => prepend_counters(body, level),
        Ast::If { then, otherwise, .. } => [then, otherwise].into_iter().for_each(|arm| prepend_counters(arm, level)),
        Ast::Visit { counters, .. } => drop(counters.splice(..0, (0..level).map(Int::local))),
    }
}
