//! Parametric lexicographic maxima, piece by piece. isl-rs does not bind the walk over pieces.

use std::ffi::c_void;

use isl_rs::{DimType, Map, MultiAff, Set};

use super::{aff_to_int, set_to_cond, to_set};
use crate::arith::{Cond, Int};
use crate::{Error, Result};

type Pieces = Vec<(Set, MultiAff)>;

unsafe extern "C" {
    fn isl_pw_multi_aff_foreach_piece(
        function: usize,
        visit: extern "C" fn(usize, usize, *mut c_void) -> i32,
        user: *mut c_void,
    ) -> i32;
}

/// The greatest values that the `count` counters after the first `given` take in `cond`, as functions of those
/// first. The conditions of the pieces are disjoint.
pub fn lexmax(cond: &Cond, given: usize, count: usize) -> Result<Vec<(Cond, Vec<Int>)>> {
    let map =
        Map::from_range(to_set(cond, given + count)?)?.move_dims(DimType::In, 0, DimType::Out, 0, given as u32)?;
    let greatest = map.lexmax_pw_multi_aff()?.coalesce()?;
    let mut pieces = Pieces::new();
    // SAFETY: the function is live, and `collect` gets the vector, which outlives the call.
    if unsafe { isl_pw_multi_aff_foreach_piece(greatest.ptr, collect, (&raw mut pieces).cast()) } < 0 {
        return Err(Error::Budget);
    }
    let piece = |(set, values): &(Set, MultiAff)| {
        let values = (0..count).map(|position| aff_to_int(&values.get_at(position as i32)?));
        Ok((set_to_cond(set)?, values.collect::<Result<_>>()?))
    };
    pieces.iter().map(piece).collect()
}

extern "C" fn collect(set: usize, values: usize, pieces: *mut c_void) -> i32 {
    let piece = (Set { ptr: set, should_free_on_drop: true }, MultiAff { ptr: values, should_free_on_drop: true });
    // SAFETY: `lexmax` passes its vector, which nothing else borrows meanwhile. isl gives up both objects.
    unsafe { &mut *pieces.cast::<Pieces>() }.push(piece);
    0
}
