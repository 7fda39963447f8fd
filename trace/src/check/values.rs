//! Whether the generated code wrote what the original wrote. The rules:
//!
//! 1. It writes only cells that the original writes.
//! 2. Each cell ends with the same bits. The stores before the last may differ: the generated code drops those that
//!    an accumulator saves, and adds one for each tile of a reduction.
//! 3. All NaNs are alike. Where the source allows reassociation, floating-point values may differ by rounding.
//!
//! The trace holds only the lines of memory in which the runs disagree. The events tell which cells those are.

use rustc_hash::FxHashMap;
use tessel_model::{ArrayId, Type};

use super::layout::Layout;
use crate::format::{Call, Contents, Event, Line};
use crate::report::{Finding, counted};
use crate::{Nest, Role, Site};

/// A cell in which the runs left different bits.
struct Difference {
    /// The original's last store, and its position.
    store: Event,
    position: u64,
    original: u64,
    generated: u64,
}

/// `arrays` gives the array of each site of the original, where that is known.
pub(super) fn compare(layout: &Layout, nest: &Nest, call: &Call, arrays: &[Option<ArrayId>]) -> Finding {
    let site = |event: &Event| &nest.sites[event.site as usize];
    let array = |event: &Event| arrays[event.site as usize].or_else(|| layout.scalar_at(event.address));
    let ty = |event: &Event| array(event).map_or(Type::Int(8 * site(event).bytes), |id| layout.scop[id].element);

    let lines = Lines(call.values.differences.iter().map(|line| (line.address, line)).collect());
    if let Some((position, event)) = lines.first_stray(nest, call) {
        let (store, cell) = (site(&event), layout.name(event.address, None));
        return Finding::Differs(format!("its event {position}, {store}, writes {cell}, and the original does not"));
    }
    let mut differences = lines.differences(nest, call);
    differences.retain(|cell| !are_nans(ty(&cell.store), cell.original, cell.generated));
    let loaded = call.values.largest.iter().zip(arrays).zip(&nest.sites).filter(|(_, site)| site.is_load());
    let loaded = loaded.filter_map(|((&bits, &array), _)| Some((layout.scop[array?].element, bits)));
    let left = differences.iter().map(|cell| (ty(&cell.store), cell.original));
    let tolerance = Tolerance::new(layout, loaded.chain(left));
    let (rounded, wrong): (Vec<_>, Vec<_>) =
        differences.iter().partition(|cell| tolerance.allows(ty(&cell.store), cell.original, cell.generated));

    let cells = counted(call.values.cells, "cell");
    if let Some(Difference { store, position, original, generated }) = wrong.iter().min_by_key(|cell| cell.position) {
        let generated = match call.generated.iter().filter(|event| event.address == store.address).count() {
            0 => "never writes it".into(),
            count => format!("leaves {} after {}", show(ty(store), *generated), counted(count as u64, "store")),
        };
        let (name, value, count) = (layout.name(store.address, array(store)), show(ty(store), *original), wrong.len());
        return Finding::Differs(format!(
            "the original's event {position}, {}, leaves {value} in {name}, but the generated code {generated} \
             (wrong: {count} of {cells})",
            site(store)
        ));
    }
    let (generated, stores) = (counted(call.generated.count(), "store"), call.values.stores);
    let rounding = match rounded.len() {
        0 => String::new(),
        count => format!("; {count} differ by allowed reassociation"),
    };
    Finding::Same(format!("wrote the same values to {cells}, in {generated} for the original's {stores}{rounding}"))
}

/// The lines in which the runs disagree, by address.
struct Lines<'a>(FxHashMap<u64, &'a Line>);

impl Lines<'_> {
    /// The first store of the generated code that breaks rule 1.
    fn first_stray(&self, nest: &Nest, call: &Call) -> Option<(u64, Event)> {
        if self.0.values().all(|line| line.strays() == 0) {
            return None;
        }
        (0..).zip(call.generated.iter()).find(|(_, event)| {
            self.bytes(event, &nest.sites[event.site as usize])
                .any(|(_, line, offset)| line.strays() >> offset & 1 == 1)
        })
    }

    fn differences(&self, nest: &Nest, call: &Call) -> Vec<Difference> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let mut cells = FxHashMap::default();
        for (position, store) in (0..).zip(call.original.iter()) {
            let site = &nest.sites[store.site as usize];
            if !matches!(site.role, Role::Store { .. } | Role::Result) {
                continue;
            }
            let original = self.bits(&store, site, |line| &line.original);
            let generated = self.bits(&store, site, |line| &line.generated);
            if original != generated {
                cells.insert(store.address, Difference { store, position, original, generated });
            }
        }
        cells.into_values().collect()
    }

    /// What one run left in a cell. A byte in a line in which the runs agree is not known, and counts as 0.
    fn bits(&self, event: &Event, site: &Site, run: impl Fn(&Line) -> &Contents) -> u64 {
        self.bytes(event, site).map(|(index, line, offset)| u64::from(run(line).bytes[offset]) << (8 * index)).sum()
    }

    /// The bytes of a cell that lie in these lines: each with its index in the cell, its line and its offset there.
    fn bytes(&self, event: &Event, site: &Site) -> impl Iterator<Item = (u32, &Line, usize)> {
        let start = event.address;
        (0..site.bytes).filter_map(move |index| {
            let (address, offset) = Line::locate(start.wrapping_add(index.into()));
            Some((index, *self.0.get(&address)?, offset))
        })
    }
}

fn as_float(ty: Type, bits: u64) -> Option<f64> {
    match ty {
        Type::Int(_) => None,
        Type::F32 => Some(f32::from_bits(bits as u32).into()),
        Type::F64 => Some(f64::from_bits(bits)),
    }
}

fn are_nans(ty: Type, a: u64, b: u64) -> bool {
    [a, b].iter().all(|&bits| as_float(ty, bits).is_some_and(f64::is_nan))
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
/// largest finite value that the original loaded, or left in a cell that differs.
/// Half of the digits must agree.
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
