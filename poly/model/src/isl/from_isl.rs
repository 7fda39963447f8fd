//! isl objects as plain expressions and conditions.

use isl_rs::{Aff, BasicSet, DimType, PwAff, Set, Val};

use super::named_var;
use crate::arith::{Cond, Int};
use crate::{Error, Result};

pub fn val_to_i64(value: &Val) -> Result<i64> {
    if !value.is_int()? || value.cmp_si(i64::MAX)? > 0 || value.cmp_si(-i64::MAX)? < 0 {
        return Err(Error::Overflow);
    }
    Ok(value.get_num_si()?)
}

pub fn set_to_cond(set: &Set) -> Result<Cond> {
    let pieces = set.copy()?.compute_divs()?.get_basic_set_list()?;
    let conds = (0..pieces.size()?).map(|position| basic_set_to_cond(&pieces.get_at(position)?));
    Ok(Cond::any(conds.collect::<Result<Vec<_>>>()?))
}

/// Every existential variable of `set` must have an explicit form.
pub fn basic_set_to_cond(set: &BasicSet) -> Result<Cond> {
    let constraints = set.get_constraint_list()?;
    let conds = (0..constraints.size()?).map(|position| {
        let constraint = constraints.get_at(position)?;
        let value = aff_to_int(&constraint.get_aff()?)?;
        Ok(if constraint.is_equality()? { Cond::zero(value) } else { Cond::non_negative(value) })
    });
    Ok(Cond::all(conds.collect::<Result<Vec<_>>>()?))
}

/// The value of `aff`, rounded down.
pub fn aff_to_int(aff: &Aff) -> Result<Int> {
    let denominator = aff.get_denominator_val()?;
    let whole = |fraction: Val| val_to_i64(&fraction.mul(denominator.copy()?)?);
    let mut sum = Int::from(whole(aff.get_constant_val()?)?);
    for kind in [DimType::Param, DimType::In, DimType::Div] {
        for position in 0..aff.dim(kind)? {
            let factor = whole(aff.get_coefficient_val(kind, position)?)?;
            if factor == 0 {
                continue;
            }
            let atom = match kind {
                DimType::Param => named_var(aff.get_dim_name(kind, position as u32)?)?.into(),
                DimType::In => Int::counter(position as usize),
                _ => aff_to_int(&aff.get_div(position)?)?,
            };
            sum = sum + atom * factor;
        }
    }
    Ok(sum.floor_div(val_to_i64(&denominator)?))
}

/// An expression that agrees with `value` on its domain, which must not be empty.
pub fn pw_aff_to_int(value: &PwAff) -> Result<Int> {
    if value.isa_aff()? {
        return aff_to_int(&value.copy()?.as_aff()?);
    }
    super::ast::expression(value)
}
