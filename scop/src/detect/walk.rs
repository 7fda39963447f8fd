//! Grows regions down the dominator tree, as Graphite does.
//!
//! The tree is that of the expected paths through one loop's body, or through the function, with each nest as one
//! node. A region goes on from a node to the child that is its only successor. A difficult node ends it, and the next
//! region starts after that node; if the node is a nest, another walk starts in its body.
//!
//! ```text
//! nest A ─► stores ─► nest B ─► printf ─► nest C ─► nest D with a call ─► nest E        {A, B}, {C}, {D}, {E}
//! ```

use std::collections::{BTreeMap, HashSet};

use tessel_llvm::cfg::BlockId;
use tessel_llvm::ir::Block;

use super::{Chain, Scope, Survey, screen};
use crate::limits;

/// A block or a nest of the scope.
#[derive(Default)]
struct Node {
    /// The fewest unexpected edges on a way to it.
    surprises: usize,
    /// The nodes from which those ways come.
    predecessors: Vec<BlockId>,
    dominator: Option<BlockId>,
    children: Vec<BlockId>,
}

/// In reverse post-order. The first is the root.
type Tree = BTreeMap<BlockId, Node>;

impl Survey<'_> {
    /// The chains directly within the loop that has this header, or within the function.
    pub fn chains(&self, within: Option<Block>) -> Vec<Chain> {
        let scope = within.map(|header| self.id(header));
        let (tree, mut regions) = (self.tree(scope), Vec::<Vec<BlockId>>::new());
        // Each node to visit comes with the region that is open above it.
        let mut work: Vec<(BlockId, Option<usize>)> = vec![(scope.unwrap_or(BlockId(0)), None)];
        while let Some((node, mut open)) = work.pop() {
            if !self.is_nest(node, scope) {
                open = open.filter(|_| screen::may_join_nests(self.cfg.block(node)));
            } else if self.is_done(node) || self.is_spare(node, &tree, scope) {
                open = None;
            } else {
                let is_easy = self.is_easy(node, scope);
                let region = open.filter(|&open| is_easy && regions[open].len() < limits::NESTS).unwrap_or_else(|| {
                    regions.push(Vec::new());
                    regions.len() - 1
                });
                regions[region].push(node);
                open = is_easy.then_some(region);
            }
            let onward = if open.is_some() { self.onward(node, scope) } else { Vec::new() };
            let goes_on = |child: BlockId| onward == [child] && tree[&child].predecessors == [node];
            work.extend(tree[&node].children.iter().map(|&child| (child, open.filter(|_| goes_on(child)))));
        }
        regions.sort();
        regions.into_iter().map(|nests| Chain(nests.into_iter().map(|nest| self.cfg.block(nest)).collect())).collect()
    }

    fn is_nest(&self, node: BlockId, scope: Scope) -> bool {
        self.cfg.is_header(node) && Some(node) != scope
    }

    /// Where a node is expected to go on.
    fn onward(&self, node: BlockId, scope: Scope) -> Vec<BlockId> {
        if self.is_nest(node, scope) {
            Vec::from_iter(self.exit_of(node, scope))
        } else {
            self.expected_successors(node, scope)
        }
    }

    fn tree(&self, scope: Scope) -> Tree {
        let mut tree = Tree::from([(scope.unwrap_or(BlockId(0)), Node::default())]);
        let mut next = tree.keys().next().copied();
        // Every forward edge into a node comes from an earlier one, so a node is complete when its turn comes.
        while let Some(node) = next {
            let dominator = tree[&node].predecessors.iter().copied().reduce(|a, b| common_dominator(&tree, a, b));
            tree.entry(node).or_default().dominator = dominator;
            dominator.into_iter().for_each(|above| tree.entry(above).or_default().children.push(node));
            for (to, is_expected) in self.edges_out(node, scope) {
                let surprises = tree[&node].surprises + usize::from(!is_expected);
                let target = tree.entry(to).or_insert(Node { surprises, ..Node::default() });
                if surprises < target.surprises {
                    *target = Node { surprises, ..Node::default() };
                }
                if surprises == target.surprises && !target.predecessors.contains(&node) {
                    target.predecessors.push(node);
                }
            }
            next = tree.range(BlockId(node.0 + 1)..).next().map(|entry| *entry.0);
        }
        tree
    }

    /// The later nodes of the scope to which a node may go, each with whether that is expected.
    fn edges_out(&self, node: BlockId, scope: Scope) -> Vec<(BlockId, bool)> {
        let is_nest = self.is_nest(node, scope);
        let leads_on = |to: BlockId| {
            let is_inside = is_nest && self.cfg.contains(node, to);
            to > node && !is_inside && !self.is_doomed(to) && scope.is_none_or(|header| self.cfg.contains(header, to))
        };
        let mut edges = Vec::new();
        for &from in if is_nest { self.cfg.members(node) } else { std::slice::from_ref(&node) } {
            let targets: Vec<_> = self.cfg.successors(from).iter().copied().filter(|&to| leads_on(to)).collect();
            let expected = if targets.is_empty() { Vec::new() } else { self.expected_successors(from, scope) };
            edges.extend(targets.into_iter().map(|to| (to, expected.contains(&to))));
        }
        edges
    }

    /// Whether no block on the expected paths through a nest has an effect that the model lacks.
    pub(super) fn is_easy(&self, nest: BlockId, scope: Scope) -> bool {
        self.expected_blocks(nest, scope).flat_map(Block::instructions).all(|value| screen::instruction(value).is_ok())
    }

    /// The blocks on the expected paths through a nest, in order.
    pub(super) fn expected_blocks(&self, nest: BlockId, scope: Scope) -> impl Iterator<Item = Block> {
        let mut reached = HashSet::from([nest]);
        let is_reached = move |block: &&BlockId| {
            let is_reached = reached.contains(*block);
            if is_reached {
                reached.extend(self.expected_successors(**block, scope));
            }
            is_reached
        };
        self.cfg.members(nest).iter().filter(is_reached).map(|&block| self.cfg.block(block))
    }

    /// Whether a nest is a clone for degenerate sizes: off the expected path, which has a nest at least as deep.
    fn is_spare(&self, nest: BlockId, tree: &Tree, scope: Scope) -> bool {
        let is_expected = |block: &BlockId| tree.get(block).is_some_and(|node| node.surprises == 0);
        let mut above = std::iter::successors(Some(nest), |&block| self.cfg.dominator(block));
        let Some(fork) = above.find(is_expected).filter(|&fork| fork != nest) else { return false };
        tree.keys().copied().filter(|other| self.is_nest(*other, scope) && is_expected(other)).any(|other| {
            self.cfg.dominates(fork, other) && self.heights[other.0] + self.transfers(other) >= self.heights[nest.0]
        })
    }

    /// 1 if LLVM has turned a loop of this nest into a call.
    fn transfers(&self, nest: BlockId) -> usize {
        let mut instructions = self.cfg.members(nest).iter().flat_map(|&block| self.cfg.block(block).instructions());
        instructions.any(|value| screen::Transfer::of(value).is_some()).into()
    }
}

fn common_dominator(tree: &Tree, mut a: BlockId, mut b: BlockId) -> BlockId {
    while a != b {
        let later = if a > b { &mut a } else { &mut b };
        *later = tree[later].dominator.expect("only the root has no dominator, and it comes first");
    }
    a
}
