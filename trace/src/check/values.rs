//! Whether the generated code wrote what the original wrote. The rules:
//!
//! 1. It writes only cells that the original writes.
//! 2. Each cell ends with the same bits. The stores before the last may differ: the generated code drops those that
//!    an accumulator saves, and adds one for each tile of a reduction.
//! 3. All NaNs are alike. Where the source allows reassociation, floating-point values may differ by rounding.

use std::collections::BTreeMap;

use tessel_model::{ArrayId, Type};

use super::layout::Layout;
use crate::format::{Call, Event};
use crate::report::{Finding, counted};
use crate::{Nest, Role};

/// What happened to a cell that the original wrote.
#[derive(Default)]
struct History {
    /// The position of the original's last store.
    last: usize,
    stores: u32,
    generated_stores: u32,
    /// What the generated code left there: its last store, or else the first value, if the original loaded that.
    left: Option<u64>,
}

/// `arrays` gives the array of each site of the original, where that is known.
pub(super) fn compare(layout: &Layout, nest: &Nest, call: &Call, arrays: &[Option<ArrayId>]) -> Finding {
    let site = |event: &Event| &nest.sites[event.site as usize];
    let array = |event: &Event| arrays[event.site as usize].or_else(|| layout.scalar_at(event.address));
    let ty = |event: &Event| array(event).map_or(Type::Int(8 * site(event).bytes), |id| layout.scop[id].element);

    let mut cells = histories(nest, call);
    for (position, event) in call.generated.iter().enumerate() {
        let cell = cells.get_mut(&{ event.address });
        let Some(cell) = cell.filter(|cell| site(&call.original[cell.last]).bytes == site(event).bytes) else {
            let (store, cell) = (site(event), layout.name(event.address, None));
            return Finding::Differs(format!(
                "its event {position}, {store}, writes {cell}, and the original does not"
            ));
        };
        (cell.left, cell.generated_stores) = (Some(event.value), cell.generated_stores + 1);
    }

    let tolerance = Tolerance::new(layout, call.original.iter().map(|event| (ty(event), event.value)));
    let (mut first, mut differing, mut rounded) = (None::<&History>, 0, 0);
    for cell in cells.values() {
        let event = &call.original[cell.last];
        match cell.left {
            Some(left) if is_same(ty(event), left, event.value) => {}
            Some(left) if tolerance.allows(ty(event), left, event.value) => rounded += 1,
            _ => (first, differing) = (first.filter(|first| first.last < cell.last).or(Some(cell)), differing + 1),
        }
    }
    if let Some(cell) = first {
        let event = &call.original[cell.last];
        let (name, all) = (layout.name(event.address, array(event)), counted(cells.len(), "cell"));
        let generated = match cell.left.filter(|_| cell.generated_stores > 0) {
            Some(left) => {
                format!("leaves {} after {}", show(ty(event), left), counted(cell.generated_stores as usize, "store"))
            }
            None => "never writes it".into(),
        };
        let (position, store, value) = (cell.last, site(event), show(ty(event), event.value));
        return Finding::Differs(format!(
            "the original's event {position}, {store}, leaves {value} in {name}, but the generated code {generated} \
             (wrong: {differing} of {all})"
        ));
    }
    let stores: u64 = cells.values().map(|cell| u64::from(cell.stores)).sum();
    let (cells, generated) = (counted(cells.len(), "cell"), counted(call.generated.len(), "store"));
    let rounding = if rounded == 0 { String::new() } else { format!("; {rounded} differ by allowed reassociation") };
    Finding::Same(format!("wrote the same values to {cells}, in {generated} for the original's {stores}{rounding}"))
}

fn histories(nest: &Nest, call: &Call) -> BTreeMap<u64, History> {
    let mut cells = BTreeMap::<u64, History>::new();
    // Going backward, what is left of `left` comes from a load before the first store.
    for (position, &Event { site, address, value }) in call.original.iter().enumerate().rev() {
        if matches!(nest.sites[site as usize].role, Role::Store { .. } | Role::Result) {
            let cell = cells.entry(address).or_insert(History { last: position, ..History::default() });
            (cell.left, cell.stores) = (None, cell.stores + 1);
        } else if let Some(cell) = cells.get_mut(&address).filter(|_| nest.sites[site as usize].is_load()) {
            cell.left = Some(value);
        }
    }
    cells
}

fn as_float(ty: Type, bits: u64) -> Option<f64> {
    match ty {
        Type::Int(_) => None,
        Type::F32 => Some(f32::from_bits(bits as u32).into()),
        Type::F64 => Some(f64::from_bits(bits)),
    }
}

fn is_same(ty: Type, a: u64, b: u64) -> bool {
    a == b || [a, b].iter().all(|&bits| as_float(ty, bits).is_some_and(f64::is_nan))
}

fn show(ty: Type, bits: u64) -> String {
    let spare = 64 - 8 * ty.bytes();
    match ty {
        Type::Int(_) => ((bits as i64) << spare >> spare).to_string(),
        Type::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Type::F64 => format!("{:?}", f64::from_bits(bits)),
    }
}

/// A reordered sum is off in proportion to its terms, which may be far larger than the sum. So the measure is the
/// largest finite value that the original touched, and half of the digits must agree.
struct Tolerance {
    /// `None` if nothing may be reassociated.
    scale: Option<f64>,
    single: bool,
}

impl Tolerance {
    fn new(layout: &Layout, values: impl Iterator<Item = (Type, u64)>) -> Self {
        let nodes =
            layout.statements.iter().flat_map(|statement| statement.expressions()).flat_map(|expr| expr.nodes());
        let loose: Vec<_> = nodes.filter(|node| node.reassoc).map(|node| node.ty).collect();
        let magnitudes = values.filter_map(|(ty, bits)| as_float(ty, bits)).map(f64::abs);
        let scale = (!loose.is_empty()).then(|| magnitudes.filter(|value| value.is_finite()).fold(0.0, f64::max));
        Self { scale, single: loose.contains(&Type::F32) }
    }

    fn allows(&self, ty: Type, a: u64, b: u64) -> bool {
        let (Some(scale), Some(a), Some(b)) = (self.scale, as_float(ty, a), as_float(ty, b)) else { return false };
        let epsilon = if self.single || ty == Type::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        (a - b).abs() <= scale * epsilon.sqrt()
    }
}
