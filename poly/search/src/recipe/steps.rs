//! What each step does to the loops. Nothing here asks whether the result is legal.

use tessel_analysis::dependences::Dependence;
use tessel_model::{Scop, StatementId, Storage};
use tessel_transform::schedule::{Axis, Threads};

use super::nest::{self, Header, Label, Nest, Node, Path, body_at, loop_at};
use super::times::{self, Tiles};
use super::{Action, LoopName, Outcome, Place, Step, auto, refuse};

/// The most ways to read the names of one step.
const MAX_CHOICES: usize = 1000;

/// A loop for each name of a step.
type Choice = Vec<(Path, Label)>;

pub fn apply(scop: &Scop, dependences: &[Dependence], nodes: &mut Vec<Node>, step: &Step, tiles: Tiles) -> Outcome<()> {
    match &step.action {
        Action::Isl(schedule) => *nodes = times::nodes(scop, &schedule.times(scop)?, tiles),
        Action::OpenScop(described) => *nodes = times::nodes(scop, &described.times(scop)?, tiles),
        Action::Auto if step.loops.is_empty() => auto::mark(nodes, false),
        // These have made the model what it is.
        Action::Split(_) | Action::Scop => {}
        _ => return apply_to_loops(scop, dependences, nodes, step),
    }
    Ok(())
}

fn apply_to_loops(scop: &Scop, dependences: &[Dependence], nodes: &mut Vec<Node>, step: &Step) -> Outcome<()> {
    let choices = choices(scop, nodes, step)?;
    if step.action == Action::Fuse {
        let (first, second) = (&choices[0][0].0, &choices[0][1].0);
        let depth = first.len() - 1;
        return fuse(dependences, body_at(nodes, &first[..depth]), first[depth], second[depth]);
    }
    // From the last, so that the paths of the others stay valid.
    choices.iter().rev().try_for_each(|choice| transform(scop, nodes, &step.action, choice))
}

/// The copies of the loops that a step means. Loops of one name are told apart by the other loops of the step.
fn choices(scop: &Scop, nodes: &[Node], step: &Step) -> Outcome<Vec<Choice>> {
    let fuses = step.action == Action::Fuse;
    let fits = |a: &Path, b: &Path| {
        a != b && if fuses { a[..a.len() - 1] == b[..b.len() - 1] } else { a.starts_with(b) || b.starts_with(a) }
    };
    let mut choices = vec![Choice::new()];
    for (at, name) in step.loops.iter().enumerate() {
        let found = nest::find(scop, nodes, name);
        if found.is_empty() {
            return refuse(format!("there is no loop `{name}` at that point; there are {}", listed(nodes)));
        }
        let in_order = |choice: &Choice, path: &Path| {
            (0..at).all(|earlier| step.loops[earlier] != *name || choice[earlier].0 < *path)
        };
        let extend = |choice: &Choice| -> Vec<Choice> {
            let fitting = found
                .iter()
                .filter(|next| choice.iter().all(|taken| fits(&taken.0, &next.0)) && in_order(choice, &next.0));
            fitting.map(|next| [&choice[..], std::slice::from_ref(next)].concat()).collect()
        };
        choices = choices.iter().flat_map(extend).take(MAX_CHOICES + 1).collect();
        if choices.len() > MAX_CHOICES {
            return refuse(format!("its names can be read in more than {MAX_CHOICES} ways"));
        }
    }
    if choices.is_empty() {
        return refuse(if fuses {
            "the loops must be two, directly inside the same loop"
        } else {
            "the loops must differ, and lie one inside the other"
        });
    }
    // The loops that were fused into one count as one, except to a shift.
    if !matches!(step.action, Action::Shift(_)) {
        choices.dedup_by(|a, b| a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0));
    }
    for (at, name) in step.loops.iter().enumerate() {
        check_unambiguous(scop, name, &choices.iter().map(|choice| &choice[at].1).collect::<Vec<_>>())?;
    }
    Ok(choices)
}

/// Refuses a name that covers no loop, or different loops of the source.
pub fn check_unambiguous(scop: &Scop, name: &LoopName, labels: &[&Label]) -> Outcome<()> {
    let Some(first) = labels.first() else { return refuse(format!("there is no loop `{name}`")) };
    if labels.iter().all(|label| label.is_same_loop(first)) {
        return Ok(());
    }
    let shares_line = |label: &Label| {
        labels.iter().any(|other| other.location.line == label.location.line && !other.is_same_loop(label))
    };
    let exact = |label: &&Label| {
        let inside = scop.statement_ids().find(|&id| label.owns(scop, id)).map(Place::Around);
        let place = if shares_line(label) { inside } else { Some(Place::Line(label.location.line)) };
        format!("`{}`", LoopName { counter: label.counter.clone(), is_tile: name.is_tile, place })
    };
    let mut names: Vec<_> = labels.iter().map(exact).collect();
    names.dedup();
    refuse(format!("`{name}` names several loops; say which, as in {}", names.join(" or ")))
}

/// The names of all loops.
fn listed(nodes: &[Node]) -> String {
    let mut names = Vec::new();
    for header in nest::headers(nodes) {
        for label in &header.labels {
            let place = (label.location.line > 0).then_some(Place::Line(label.location.line));
            let is_tile = header.is_tile && label.source.is_some();
            let name = LoopName { counter: label.counter.clone(), is_tile, place }.to_string();
            names.extend((!names.contains(&name)).then_some(name));
        }
    }
    names.join(", ")
}

fn transform(scop: &Scop, nodes: &mut Vec<Node>, action: &Action, choice: &Choice) -> Outcome<()> {
    let (path, label) = &choice[0];
    let Nest { header, body } = loop_at(nodes, path);
    match action {
        Action::Unroll(_) | Action::UnrollAndJam(_) | Action::Vectorize(_) if header.is_tile => {
            refuse("a loop over tiles cannot be unrolled")?
        }
        Action::Unroll(_) if nest::height(body) > 0 => {
            refuse("only an innermost loop can be unrolled; `unroll-and-jam` takes an outer one")?
        }
        Action::Strip(_) if header.is_unrolled() => refuse("an unrolled loop cannot be one over tiles")?,
        Action::Strip(size) => (header.is_tile, header.axis.size) = (true, *size),
        Action::Pack(lifetime) => header.pack = Some(*lifetime),
        Action::Auto => header.auto = true,
        Action::Reverse => header.axis.row.values_mut().for_each(|value| *value = -value.clone()),
        Action::Shift(amount) => {
            let owned = header.axis.row.iter_mut().filter(|(id, _)| label.owns(scop, **id));
            owned.for_each(|(_, value)| *value = value.clone() + *amount);
        }
        Action::Unroll(factor) | Action::UnrollAndJam(factor) => header.jam = *factor,
        Action::Vectorize(lanes) => header.vector = Some(*lanes),
        Action::Parallel => header.threads = Threads::Parallel,
        Action::Wavefront => header.threads = Threads::Wavefront,
        Action::Box => header.boxed = true,
        Action::Distribute => distribute(scop, nodes, path)?,
        Action::Skew(factor) if path.starts_with(&choice[1].0) => {
            let outer = loop_at(nodes, &choice[1].0).header.clone();
            skew(&mut loop_at(nodes, path).header, &outer, *factor)?;
        }
        Action::Skew(factor) => rewrite_band(nodes, choice, |band, at| {
            let inner = band[at[1]].clone();
            skew(&mut band[at[0]], &inner, *factor)
        })?,
        Action::Interchange => rewrite_band(nodes, choice, |band, at| {
            band.swap(at[0], at[1]);
            Ok(())
        })?,
        Action::Permute => rewrite_band(nodes, choice, |band, at| {
            permute(band, at);
            Ok(())
        })?,
        Action::Tile(sizes) => rewrite_band(nodes, choice, |band, at| tile(band, at, sizes))?,
        Action::Fuse | Action::Split(_) | Action::Scop | Action::Isl(_) | Action::OpenScop(_) => {
            unreachable!("these are not applied to each copy of a loop")
        }
    }
    Ok(())
}

fn skew(header: &mut Header, other: &Header, factor: i64) -> Outcome<()> {
    if header.is_tile || other.is_tile {
        return refuse("a loop over tiles cannot be skewed; skew before tiling");
    }
    for (id, value) in &mut header.axis.row {
        *value = value.clone() + other.axis.row.get(id).cloned().unwrap_or_default() * factor;
    }
    Ok(())
}

/// The loops at `at` take the places that they have among them, in that order.
fn permute(band: &mut [Header], at: &[usize]) {
    let (headers, mut places): (Vec<_>, Vec<_>) = at.iter().map(|&at| (band[at].clone(), at)).unzip();
    places.sort();
    places.into_iter().zip(headers).for_each(|(place, header)| band[place] = header);
}

/// The loops over tiles go around the whole band, in the order in which the step names them.
fn tile(band: &mut Vec<Header>, at: &[usize], sizes: &[i64]) -> Outcome<()> {
    if at.iter().any(|&at| band[at].is_tile) {
        return refuse("a loop over tiles cannot be tiled; tile the inner loop again, with a smaller size");
    }
    let strip = |(&at, &size): (&usize, &i64)| {
        let strip = Nest::new(band[at].labels.clone(), Axis::new(&band[at].axis.row, size), Vec::new()).header;
        Header { is_tile: true, ..strip }
    };
    let strips: Vec<_> = at.iter().zip(sizes).map(strip).collect();
    band.splice(..0, strips);
    Ok(())
}

/// Makes a perfect nest of the loops from the outermost to the innermost of `choice`, and lets `change` rewrite it,
/// given the position of each chosen loop. What lies beside the inner loops gets its own copy of the outer ones.
fn rewrite_band(
    nodes: &mut Vec<Node>,
    choice: &Choice,
    change: impl FnOnce(&mut Vec<Header>, &[usize]) -> Outcome<()>,
) -> Outcome<()> {
    let top = choice.iter().map(|chosen| chosen.0.len() - 1).min().unwrap_or(0);
    let path = choice.iter().map(|chosen| &chosen.0).max_by_key(|path| path.len()).expect("a step names a loop");
    let siblings = body_at(nodes, &path[..top]);
    let (mut body, mut band, mut before, mut after) =
        (vec![siblings.remove(path[top])], Vec::<Header>::new(), Vec::new(), Vec::new());
    for &at in [0].iter().chain(&path[top + 1..]) {
        let later = body.split_off(at + 1);
        let Some(Node::Loop(nest)) = body.pop() else { unreachable!("a path leads through loops") };
        before.extend(wrap(&band, std::mem::replace(&mut body, nest.body)));
        after.splice(..0, wrap(&band, later));
        band.push(nest.header);
    }
    change(&mut band, &choice.iter().map(|chosen| chosen.0.len() - 1 - top).collect::<Vec<_>>())?;
    siblings.splice(path[top]..path[top], [before, wrap(&band, body), after].concat());
    Ok(())
}

fn wrap(band: &[Header], body: Vec<Node>) -> Vec<Node> {
    if body.is_empty() { body } else { band.iter().rfold(body, |body, header| vec![header.around(body)]) }
}

/// Each inner loop and each statement of the source gets its own copy of the loop.
fn distribute(scop: &Scop, nodes: &mut Vec<Node>, path: &[usize]) -> Outcome<()> {
    let Nest { header, body } = loop_at(nodes, path).clone();
    let parts = body.into_iter().flat_map(|node| match node {
        Node::Statements(ids) => {
            // A statement that only computes a temporary belongs to the next.
            let parts = ids.split_inclusive(|&id| scop[scop[id].write.array].storage != Storage::Temporary);
            parts.map(|part| Node::Statements(part.to_vec())).collect()
        }
        inner => vec![inner],
    });
    let copies: Vec<_> = parts.map(|part| header.around(vec![part])).collect();
    let depth = path.len() - 1;
    body_at(nodes, &path[..depth]).splice(path[depth]..=path[depth], copies);
    Ok(())
}

/// The body of `first` comes first. What stood between the two follows the fused loop if it depends on the earlier.
fn fuse(dependences: &[Dependence], siblings: &mut Vec<Node>, first: usize, second: usize) -> Outcome<()> {
    let (Node::Loop(mut fused), Node::Loop(other)) = (siblings[first].clone(), siblings[second].clone()) else {
        unreachable!("a path leads to a loop")
    };
    if (fused.header.is_tile, fused.header.axis.size) != (other.header.is_tile, other.header.axis.size) {
        return refuse("loops over tiles fuse only with loops over tiles of the same size");
    }
    fused
        .header
        .axis
        .row
        .extend(nest::statements(&other.body).into_iter().map(|id| (id, other.header.axis.row[&id].clone())));
    fused.header.labels.extend(
        other.header.labels.into_iter().filter(|label| !fused.header.labels.contains(label)).collect::<Vec<_>>(),
    );
    fused.body.extend(other.body);
    let (start, end) = (first.min(second), first.max(second));
    let mut earlier = nest::statements(&siblings[start..=start]);
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for node in &siblings[start + 1..end] {
        let own: Vec<StatementId> = nest::statements(std::slice::from_ref(node));
        if dependences.iter().any(|each| earlier.contains(&each.source) && own.contains(&each.sink)) {
            earlier.extend(own);
            after.push(node.clone());
        } else {
            before.push(node.clone());
        }
    }
    siblings.splice(start..=end, [before, vec![Node::Loop(fused)], after].concat());
    Ok(())
}
