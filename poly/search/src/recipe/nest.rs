//! The loops as the steps see them: each knows the names by which the user may call it.

use tessel_model::arith::Int;
use tessel_model::{LoopId, Scop, StatementId};
use tessel_transform::schedule::Axis;

use super::LoopName;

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
    pub parallel: bool,
    pub boxed: bool,
    /// The factor of unroll-and-jam.
    pub jam: i64,
    /// If it is vectorized, the lanes that were asked for.
    pub vector: Option<Option<usize>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Label {
    pub counter: String,
    pub line: u32,
    pub source: Option<LoopId>,
}

/// The index of each node on the way to a loop.
pub type Path = Vec<usize>;

impl Label {
    pub fn of(scop: &Scop, id: LoopId) -> Self {
        Self { counter: scop[id].name.clone(), line: scop[id].location.line, source: Some(id) }
    }

    /// Whether the statement stems from this loop.
    pub fn owns(&self, scop: &Scop, id: StatementId) -> bool {
        self.source.is_none_or(|source| scop[id].loops.contains(&source))
    }
}

impl Nest {
    pub fn new(labels: Vec<Label>, axis: Axis, body: Vec<Node>) -> Self {
        Self {
            header: Header { labels, is_tile: false, axis, parallel: false, boxed: false, jam: 1, vector: None },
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

pub fn original(scop: &Scop) -> Vec<Node> {
    below(scop, &scop.statement_ids().collect::<Vec<_>>(), 0)
}

fn below(scop: &Scop, ids: &[StatementId], depth: usize) -> Vec<Node> {
    let node = |group: &[StatementId]| match scop[group[0]].loops.get(depth) {
        Some(&id) => {
            let axis = Axis { row: group.iter().map(|&id| (id, Int::counter(depth))).collect(), size: 1 };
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
    all.retain(|(_, nest, label)| {
        nest.header.is_tile == name.is_tile && (name.counter.is_empty() || label.counter == name.counter)
    });
    if let Some(line) = name.line {
        let starts_there = all.iter().any(|found| found.2.line == line);
        all.retain(|(_, nest, label)| match starts_there {
            true => label.line == line,
            false => {
                statements(&nest.body).into_iter().any(|id| label.owns(scop, id) && scop[id].location.line == line)
            }
        });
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
