//! The loops as the steps see them: each knows the names by which the user may call it.

use tessel_model::arith::Int;
use tessel_model::{Location, Loop, LoopId, Scop, StatementId, source};
use tessel_transform::schedule::{Axis, Threads};

use super::names::whole;
use super::{LoopName, Place};

#[derive(Debug, Clone)]
pub enum Node {
    Loop(Nest),
    /// In their original order.
    Statements(Vec<StatementId>),
}

#[derive(Debug, Clone)]
pub struct Nest {
    pub header: Header,
    pub body: Vec<Node>,
}

/// All of a loop but its body. The row may place statements that are no longer inside.
#[derive(Debug, Clone)]
pub struct Header {
    /// A fused loop has several.
    pub labels: Vec<Label>,
    pub is_tile: bool,
    pub axis: Axis,
    pub threads: Threads,
    pub boxed: bool,
    /// The planner orders what it holds.
    pub auto: bool,
    /// The factor of unroll-and-jam.
    pub jam: i64,
    /// If it is vectorized, the lanes that were asked for.
    pub vector: Option<Option<usize>>,
    /// If the operands along it are packed, the lifetime that was asked for.
    pub pack: Option<Option<usize>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Label {
    pub counter: String,
    pub location: Location,
    pub source: Option<LoopId>,
}

/// The index of each node on the way to a loop.
pub type Path = Vec<usize>;

impl Label {
    pub fn of(scop: &Scop, id: LoopId) -> Self {
        Self { counter: scop[id].name.clone(), location: scop[id].location, source: Some(id) }
    }

    /// Whether both stem from one loop of the source, which LLVM or `split` may have copied.
    pub fn is_same_loop(&self, other: &Self) -> bool {
        let is_copy = self.location.line > 0 && self.location == other.location;
        self == other || is_copy && whole(&self.counter) == whole(&other.counter)
    }

    /// Whether the statement stems from this loop.
    pub fn owns(&self, scop: &Scop, id: StatementId) -> bool {
        self.source.is_none_or(|source| scop[id].loops.contains(&source))
    }
}

impl Nest {
    pub fn new(labels: Vec<Label>, axis: Axis, body: Vec<Node>) -> Self {
        Self {
            header: Header {
                labels,
                is_tile: false,
                axis,
                threads: Threads::One,
                boxed: false,
                auto: false,
                jam: 1,
                vector: None,
                pack: None,
            },
            body,
        }
    }
}

impl Header {
    pub fn around(&self, body: Vec<Node>) -> Node {
        Node::Loop(Nest { header: self.clone(), body })
    }

    pub fn is_unrolled(&self) -> bool {
        self.jam > 1 || self.vector.is_some()
    }
}

pub fn statements(nodes: &[Node]) -> Vec<StatementId> {
    let of = |node: &Node| match node {
        Node::Loop(nest) => statements(&nest.body),
        Node::Statements(ids) => ids.clone(),
    };
    nodes.iter().flat_map(of).collect()
}

/// Outermost first.
pub fn headers(nodes: &[Node]) -> Vec<&Header> {
    fn of(node: &Node) -> Vec<&Header> {
        match node {
            Node::Loop(Nest { header, body }) => [vec![header], headers(body)].concat(),
            Node::Statements(_) => Vec::new(),
        }
    }
    nodes.iter().flat_map(of).collect()
}

/// The most loops around a statement.
pub fn height(nodes: &[Node]) -> usize {
    nodes.iter().map(|node| if let Node::Loop(nest) = node { 1 + height(&nest.body) } else { 0 }).max().unwrap_or(0)
}

/// What a loop of the source counts in: its counter there, negated if that goes down, so that fused loops line up as
/// they read. A loop with a longer step, or with a `max` for its start, counts its iterations.
pub fn own_row(each: &Loop, depth: usize) -> Int {
    let (value, step) = (source::value(each, depth), source::step(each, depth));
    if step.abs() == 1 && value.is_linear() { value * step } else { Int::counter(depth) }
}

pub fn original(scop: &Scop) -> Vec<Node> {
    below(scop, &scop.statement_ids().collect::<Vec<_>>(), 0)
}

fn below(scop: &Scop, ids: &[StatementId], depth: usize) -> Vec<Node> {
    let node = |group: &[StatementId]| match scop[group[0]].loops.get(depth) {
        Some(&id) => {
            let row = group.iter().map(|&statement| (statement, own_row(&scop[id], depth))).collect();
            let axis = Axis { row, size: 1 };
            Node::Loop(Nest::new(vec![Label::of(scop, id)], axis, below(scop, group, depth + 1)))
        }
        None => Node::Statements(group.to_vec()),
    };
    ids.chunk_by(|&a, &b| scop[a].loops.get(depth) == scop[b].loops.get(depth)).map(node).collect()
}

/// The nodes inside the loop at `path`, or at the top if that is empty.
pub fn body_at<'a>(nodes: &'a mut Vec<Node>, path: &[usize]) -> &'a mut Vec<Node> {
    if path.is_empty() { nodes } else { &mut loop_at(nodes, path).body }
}

pub fn loop_at<'a>(nodes: &'a mut [Node], path: &[usize]) -> &'a mut Nest {
    let Node::Loop(nest) = &mut nodes[path[0]] else { unreachable!("a path leads through loops") };
    if path.len() == 1 { nest } else { loop_at(&mut nest.body, &path[1..]) }
}

/// The loops that answer to `name`, in order, each with the label that does.
///
/// A line is that of the loop or, if no loop of the name starts there, that of a statement inside it.
pub fn find(scop: &Scop, nodes: &[Node], name: &LoopName) -> Vec<(Path, Label)> {
    let mut all = Vec::new();
    collect(nodes, &mut Vec::new(), &mut all);
    // A dimension of time is one loop, whether or not that is over tiles.
    let is_of_kind =
        |nest: &Nest, label: &Label| nest.header.is_tile == name.is_tile || label.source.is_none() && !name.is_tile;
    all.retain(|(_, nest, label)| name.covers(&label.counter) && is_of_kind(nest, label));
    let holds = |nest: &Nest, label: &Label, test: &dyn Fn(StatementId) -> bool| {
        statements(&nest.body).into_iter().any(|id| label.owns(scop, id) && test(id))
    };
    match name.place {
        Some(Place::Line(line)) if all.iter().any(|found| found.2.location.line == line) => {
            all.retain(|(_, _, label)| label.location.line == line)
        }
        Some(Place::Line(line)) => {
            all.retain(|(_, nest, label)| holds(nest, label, &|id| scop[id].location.line == line))
        }
        Some(Place::Around(wanted)) => all.retain(|(_, nest, label)| holds(nest, label, &|id| id == wanted)),
        None => {}
    }
    all.into_iter().map(|(path, _, label)| (path, label.clone())).collect()
}

fn collect<'a>(nodes: &'a [Node], path: &mut Path, all: &mut Vec<(Path, &'a Nest, &'a Label)>) {
    for (at, node) in nodes.iter().enumerate() {
        let Node::Loop(nest) = node else { continue };
        path.push(at);
        all.extend(nest.header.labels.iter().map(|label| (path.clone(), nest, label)));
        collect(&nest.body, path, all);
        path.pop();
    }
}

impl LoopName {
    /// The loops of the source that it can mean, or that `split` would make them of.
    pub fn sources(&self, scop: &Scop) -> Vec<LoopId> {
        let whole = whole(&self.counter);
        let place = self.place.filter(|place| whole == self.counter || matches!(place, Place::Line(_)));
        let found = find(scop, &original(scop), &Self { counter: whole.into(), is_tile: false, place });
        found.into_iter().filter_map(|(_, label)| label.source).collect()
    }
}
