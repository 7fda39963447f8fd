//! How the cells of a program lie in memory.

use tessel_model::arith::{Int, Var};
use tessel_model::{Access, ArrayId, Storage};

use crate::Program;

impl Program {
    /// The strides of an array in bytes.
    pub fn strides(&self, array: ArrayId) -> Vec<Int> {
        if let Storage::Memory { strides, .. } | Storage::Rows { strides, .. } = &self.scop[array].storage {
            return strides.clone();
        }
        let scratch = self.scratch.iter().find(|each| each.array == array).expect("a temporary has scratch");
        let mut strides = vec![Int::from(self.cell_bytes(array)); scratch.extents.len()];
        for at in (1..strides.len()).rev() {
            strides[at - 1] = strides[at].clone() * &scratch.extents[at];
        }
        strides
    }

    pub fn cell_bytes(&self, array: ArrayId) -> i64 {
        self.scop[array].element.bytes() as i64
    }

    /// The bytes from one cell to another, if that is a constant.
    pub fn distance(&self, from: &Access, to: &Access) -> Option<i64> {
        let is_table = matches!(self.scop[from.array].storage, Storage::Rows { .. });
        if from.array != to.array || is_table && from.subscripts[0] != to.subscripts[0] {
            return None;
        }
        let steps = from.subscripts.iter().zip(&to.subscripts).map(|(from, to)| to.clone() - from);
        steps.zip(self.strides(from.array)).map(|(step, stride)| step * stride).sum::<Int>().as_constant()
    }

    /// The bytes by which a step of `var` moves an access, if that is a constant.
    pub(crate) fn pitch(&self, access: &Access, var: Var) -> Option<i64> {
        self.distance(access, &moved(access, var, 1))
    }

    /// Whether a step of `var` takes an access to the next or the previous cell.
    pub(crate) fn runs_along(&self, access: &Access, var: Var) -> bool {
        self.pitch(access, var).is_some_and(|bytes| bytes.abs() == self.cell_bytes(access.array))
    }

    /// The bytes from each cell to the next, if that is one constant.
    pub(crate) fn spacing(&self, cells: &[Access]) -> Option<i64> {
        let gaps = |pair: &[Access]| -> Vec<_> {
            pair[1].subscripts.iter().zip(&pair[0].subscripts).map(|(next, last)| next.clone() - last).collect()
        };
        let bytes = self.distance(&cells[0], cells.get(1)?)?;
        let first = gaps(cells);
        cells.windows(2).skip(1).all(|pair| gaps(pair) == first).then_some(bytes)
    }
}

/// The cell that an access means so many values of `var` later.
pub(crate) fn moved(access: &Access, var: Var, by: i64) -> Access {
    access.substitute(&|other| (other == var).then(|| Int::from(var) + by))
}

pub(crate) fn mentions(access: &Access, vars: &[Var]) -> bool {
    access.subscripts.iter().any(|value| value.mentions(&|var| vars.contains(&var)))
}
