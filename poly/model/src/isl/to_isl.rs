//! Plain expressions and conditions as isl objects.

use std::collections::BTreeSet;

use isl_rs::{Aff, BasicSet, DimType, LocalSpace, Map, Mat, PwAff, Set, Space, Val};

use super::context;
use crate::arith::{Atom, Cond, Int, Var};
use crate::{Error, Result};

pub fn val(value: i64) -> Result<Val> {
    Ok(Val::int_from_si(&context(), value)?)
}

/// `{ [i0, .., i(dims-1)] : cond }`.
pub fn to_set(cond: &Cond, dims: usize) -> Result<Set> {
    Frame::new(dims, |visit| cond.visit_vars(visit))?.set(cond)
}

pub fn to_pw_aff(value: &Int, dims: usize) -> Result<PwAff> {
    Frame::new(dims, |visit| value.visit_vars(visit))?.pw_aff(value)
}

/// Fails with [`Error::NotAffine`] on a value that has pieces.
pub fn to_aff(value: &Int, dims: usize) -> Result<Aff> {
    Frame::new(dims, |visit| value.visit_vars(visit))?.aff(value)
}

/// `{ [i0, .., i(dims-1)] -> [values] : domain }`.
pub fn to_map(domain: &Cond, dims: usize, values: &[Int]) -> Result<Map> {
    let images = values.iter().enumerate().map(|(position, value)| Int::counter(dims + position).equals(value));
    let pairs = to_set(&(domain.clone() & Cond::all(images)), dims + values.len())?;
    Ok(Map::from_range(pairs)?.move_dims(DimType::In, 0, DimType::Out, 0, dims as u32)?)
}

/// A set space with the parameters that one expression mentions.
struct Frame {
    space: Space,
    dims: usize,
    params: Vec<Var>,
}

impl Frame {
    fn new(dims: usize, visit_vars: impl FnOnce(&mut dyn FnMut(Var))) -> Result<Self> {
        let mut params = BTreeSet::new();
        visit_vars(&mut |var| match var {
            Var::Counter(depth) => assert!(depth < dims, "counter {depth} in a set of {dims} dimensions"),
            _ => drop(params.insert(var)),
        });
        let mut space = Space::set_alloc(&context(), params.len() as u32, dims as u32)?;
        for (position, param) in params.iter().enumerate() {
            space = space.set_dim_name(DimType::Param, position as u32, &param.to_string())?;
        }
        Ok(Self { space, dims, params: params.into_iter().collect() })
    }

    fn locate(&self, var: Var) -> (DimType, usize) {
        match var {
            Var::Counter(depth) => (DimType::In, depth),
            _ => (DimType::Param, self.params.binary_search(&var).expect("the frame has every parameter")),
        }
    }

    fn set(&self, cond: &Cond) -> Result<Set> {
        if let Cond::Any(parts) = cond {
            return parts.iter().try_fold(Set::empty(self.space.copy()?)?, |set, part| Ok(set.union(self.set(part)?)?));
        }
        let parts = if let Cond::All(parts) = cond { parts } else { std::slice::from_ref(cond) };
        let (mut equalities, mut inequalities, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            match part {
                Cond::Zero(value) if value.is_linear() => equalities.push(value),
                Cond::NonNegative(value) if value.is_linear() => inequalities.push(value),
                Cond::Zero(value) => others.push(self.pw_aff(value)?.zero_set()?),
                Cond::NonNegative(value) => others.push(self.pw_aff(value)?.nonneg_set()?.coalesce()?),
                nested => others.push(self.set(nested)?),
            }
        }
        let (equalities, inequalities) = (self.matrix(&equalities)?, self.matrix(&inequalities)?);
        let [a, b, c, d] = [DimType::Cst, DimType::Param, DimType::Set, DimType::Div];
        let linear = BasicSet::from_constraint_matrices(self.space.copy()?, equalities, inequalities, a, b, c, d)?;
        others.into_iter().try_fold(Set::from_basic_set(linear)?, |set, other| Ok(set.intersect(other)?))
    }

    /// One row for each linear value, with the columns constant, parameters, counters.
    fn matrix(&self, rows: &[&Int]) -> Result<Mat> {
        let counters = (0..self.dims).map(Var::Counter);
        let columns: Vec<_> = self.params.iter().copied().chain(counters).collect();
        let mut matrix = Mat::alloc(&context(), rows.len() as u32, columns.len() as u32 + 1)?;
        for (row, value) in rows.iter().enumerate() {
            let entries = std::iter::once(value.constant()).chain(columns.iter().map(|&var| value.coefficient(var)));
            for (column, entry) in entries.enumerate() {
                matrix = match i32::try_from(entry) {
                    Ok(small) => matrix.set_element_si(row as i32, column as i32, small)?,
                    Err(_) => matrix.set_element_val(row as i32, column as i32, val(entry)?)?,
                };
            }
        }
        Ok(matrix)
    }

    fn aff(&self, value: &Int) -> Result<Aff> {
        let zero = Aff::zero_on_domain(LocalSpace::from_space(self.space.copy()?)?)?;
        value.terms().try_fold(zero.set_constant_val(val(value.constant())?)?, |sum, (atom, factor)| match atom {
            Atom::Var(var) => {
                let (kind, position) = self.locate(*var);
                Ok(sum.add_coefficient_val(kind, position as i32, val(factor)?)?)
            }
            Atom::Floor(inner, divisor) => {
                Ok(sum.add(self.aff(inner)?.scale_down_val(val(*divisor)?)?.floor()?.scale_val(val(factor)?)?)?)
            }
            _ => Err(Error::NotAffine),
        })
    }

    fn pw_aff(&self, value: &Int) -> Result<PwAff> {
        if value.is_linear() {
            return Ok(PwAff::from_aff(self.aff(value)?)?);
        }
        value.terms().try_fold(self.pw_aff(&value.constant().into())?, |sum, (atom, factor)| {
            Ok(sum.add(self.atom(atom)?.scale_val(val(factor)?)?)?)
        })
    }

    fn atom(&self, atom: &Atom) -> Result<PwAff> {
        let fold = |values: &[Int], pick: fn(PwAff, PwAff) -> std::result::Result<PwAff, isl_rs::LibISLError>| {
            values[1..].iter().try_fold(self.pw_aff(&values[0])?, |all, value| Ok(pick(all, self.pw_aff(value)?)?))
        };
        match atom {
            Atom::Var(var) => self.pw_aff(&(*var).into()),
            Atom::Floor(inner, divisor) => Ok(self.pw_aff(inner)?.scale_down_val(val(*divisor)?)?.floor()?),
            Atom::Min(values) => fold(values, PwAff::min),
            Atom::Max(values) => fold(values, PwAff::max),
            Atom::Select(parts) => {
                let taken = self.set(&parts.0)?;
                let then = self.pw_aff(&parts.1)?.intersect_domain(taken.copy()?)?;
                Ok(then.union_add(self.pw_aff(&parts.2)?.subtract_domain(taken)?)?)
            }
            Atom::Product(_) => Err(Error::NotAffine),
        }
    }
}
