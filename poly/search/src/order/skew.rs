//! Keeps a group's outermost loop, orders its body anew, and tiles across that loop where skewing allows it.

use isl_rs::{DimType, Options, ScheduleConstraints, ScheduleNodeType, Space, UnionMap, UnionSet};
use tessel_model::arith::{Int, main_counter};
use tessel_model::{Error, Result, StatementId, isl};
use tessel_transform::schedule::{Axis, Row, Tree};

use super::rows::{Band, align, skewed};
use super::{Group, MARGIN, Search};

/// How many iterations of the kept loop one tile spans.
const SWEEPS: [i64; 4] = [4, 8, 16, 1 << 20];
/// The sizes of the strips inside, for one and for two skewed loops.
const STRIPS: [&[i64]; 8] = [&[4], &[8], &[16], &[32], &[2048], &[4, 8], &[4, 16], &[8, 16]];
/// Larger and deeper groups take isl's scheduler too long.
const MOST_STATEMENTS: usize = 8;
const MOST_DEPTH: usize = 4;
const SCHEDULER_BUDGET: u64 = 300_000;

pub(super) fn peel(search: &Search, group: &Group, band: &Band) -> Result<Option<Tree>> {
    let [outer, _, ..] = &band.loops[..] else { return Ok(None) };
    let kept = Axis::new(&source_row(search, group, band).unwrap_or_else(|| outer.row.clone()), 1);
    if kept.row.len() < group.statements.len() || !search.is_legal(group, &nest(group, std::slice::from_ref(&kept)))? {
        return Ok(None);
    }
    let ordered =
        |axes: Vec<Axis>| Ok::<_, Error>(Tree::nest(axes.clone(), search.group(&group.inside(&axes)?, true)?));
    let plain = search.price(group, ordered(vec![kept.clone()])?);
    let cost = search.model.cost(&group.path(), &plain.tree);

    let waits_for_memory = cost.traffic[1] + cost.traffic[2] > 0.2 * cost.compute;
    if group.is_tiled()
        || !(waits_for_memory || search.options.force)
        || !search.is_legal(group, &nest(group, &[Axis::new(&kept.row, 2)]))?
    {
        return Ok(Some(plain.tree));
    }
    let rows = skewed_rows(search, group, band, &kept.row)?;
    let tilings = SWEEPS.iter().flat_map(|&sweeps| STRIPS.iter().map(move |&sizes| (sweeps, sizes)));
    let tilings = tilings.filter(|(_, sizes)| sizes.len() <= rows.len()).map(|(sweeps, sizes)| {
        let across = (sweeps < 1 << 20).then(|| search.strip(&kept.row, sweeps));
        let strips: Vec<_> =
            across.into_iter().chain(rows.iter().zip(sizes).map(|(row, &size)| search.strip(row, size))).collect();
        (search.price(group, Tree::nest(strips.clone(), plain.tree.clone())).cycles, strips)
    });
    match tilings.min_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((cycles, strips)) if cycles * MARGIN < plain.cycles || search.options.force => {
            ordered([strips, vec![kept]].concat()).map(Some)
        }
        _ => Ok(Some(plain.tree)),
    }
}

/// The outermost free loop, if the source has it around the whole group.
fn source_row(search: &Search, group: &Group, band: &Band) -> Option<Row> {
    let counter = band.loops[0].counter;
    let encloses = group.statements.iter().all(|&id| search.scop.common_depth(id, band.hot) > counter);
    encloses.then(|| group.statements.iter().map(|&id| (id, Int::counter(counter))).collect())
}

fn nest(group: &Group, axes: &[Axis]) -> Tree {
    Tree::nest(axes.to_vec(), Tree::Statements(group.statements.clone()))
}

/// Up to two rows that are permutable with `time`. The contiguous loop stays whole unless no other can be cut.
fn skewed_rows(search: &Search, group: &Group, band: &Band, time: &Row) -> Result<Vec<Row>> {
    let zero: Row = time.keys().map(|&id| (id, 0.into())).collect();
    let wanted = (band.loops.len() - 2).clamp(1, 2);
    let mut rows: Vec<Row> = Vec::new();
    for each in &band.loops[1..] {
        if each.permutable {
            rows.push(each.row.clone());
            continue;
        }
        for factor in 1..=4 {
            if rows.len() < wanted
                && let Some(row) = align(search, group, band.hot, each.counter, Some(&skewed(&zero, factor, time)))?
            {
                rows.push(row);
                break;
            }
        }
    }
    rows.truncate(wanted);
    // A skew helps only sweeps over a grid, in which each loop but that of time moves the cell that is written.
    let is_sweep = |&id: &StatementId| {
        let write = search.model.profile(id).write();
        let still = (0..search.scop[id].depth()).filter(|&counter| !write.moves_with(counter));
        search.scop[id].depth() <= MOST_DEPTH && (write.per_point || still.count() <= group.path.len() + 1)
    };
    // isl's scheduler takes seconds on a domain that many bounds clip, while it counts few operations.
    let is_clipped = |&id: &StatementId| {
        let statement = &search.scop[id];
        statement.domain.inequalities().is_some_and(|bounds| bounds.len() > 2 * statement.depth() + 2)
    };
    let is_fit = |id: &StatementId| is_sweep(id) && !is_clipped(id);
    if !rows.is_empty() || group.statements.len() > MOST_STATEMENTS || !group.statements.iter().all(is_fit) {
        return Ok(rows);
    }
    let found = match isl::with_budget(SCHEDULER_BUDGET, || outermost_band(search, group)) {
        Err(Error::Budget | Error::Isl(_)) => Vec::new(),
        other => other?,
    };
    let is_new =
        |row: &Row| main_counter(&row[&band.hot]) > Some(band.loops[0].counter) && row.values().all(Int::is_linear);
    Ok(found.into_iter().filter(is_new).take(wanted).collect())
}

/// The rows of the outermost permutable band that isl's scheduler finds, with any skews that it takes.
fn outermost_band(search: &Search, group: &Group) -> Result<Vec<Row>> {
    let _span = tracing::debug_span!("isl scheduler").entered();
    let (scop, context) = (search.scop, isl::context());
    Options::set_schedule_max_coefficient(&context, 6)?;
    Options::set_schedule_max_constant_term(&context, 12)?;
    Options::set_schedule_whole_component(&context, 1)?;
    let name = |id: StatementId| format!("S{}", id.0);
    let domain_of =
        |id: StatementId| Ok::<_, Error>(isl::to_set(&scop[id].domain, scop[id].depth())?.set_tuple_name(&name(id))?);
    let mut domain = UnionSet::empty(Space::params_alloc(&context, 0)?)?;
    for &id in &group.statements {
        domain = domain.add_set(domain_of(id)?)?;
    }
    let mut validity = UnionMap::empty(Space::params_alloc(&context, 0)?)?;
    for each in &group.live {
        let depth = scop[each.source].depth();
        let pairs = isl_rs::Map::from_range(isl::to_set(each.pairs(), depth + scop[each.sink].depth())?)?;
        let pairs = pairs.move_dims(DimType::In, 0, DimType::Out, 0, depth as u32)?;
        validity = validity.add_map(
            pairs.set_tuple_name(DimType::In, &name(each.source))?.set_tuple_name(DimType::Out, &name(each.sink))?,
        )?;
    }
    let constraints = ScheduleConstraints::on_domain(domain)?.set_validity(validity.coalesce()?)?;
    let node = constraints.compute_schedule()?.get_root()?.child(0)?;
    if !matches!(node.get_type()?, ScheduleNodeType::Band) || !node.band_get_permutable()? {
        return Ok(Vec::new());
    }
    let band = node.band_get_partial_schedule()?;
    let row = |member: i32| {
        let entry = |&id| {
            let space = domain_of(id)?.get_space()?.from_domain()?.add_dims(DimType::Out, 1)?;
            Ok((id, isl::pw_aff_to_int(&band.get_at(member)?.extract_pw_aff(space)?)?))
        };
        group.statements.iter().map(entry).collect::<Result<Row>>()
    };
    (0..node.band_n_member()?).map(row).collect()
}
