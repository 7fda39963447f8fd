//! `auto`: which loops of the user's order the planner may make register tiles of.
//!
//! Those are the loops inside the innermost tile. Where there is no tile they are the innermost three, which is what
//! a register tile takes. Whatever the user has unrolled or shared among threads stays, with all the loops around it.

use tessel_transform::schedule::Threads;

use super::nest::{self, Header, Node};

/// The two loops of a register tile's block, and the one that it moves through.
const LOOPS_OF_A_KERNEL: usize = 3;

pub fn mark(nodes: &mut [Node], is_in_tile: bool) {
    for node in nodes {
        let is_free = nest::headers(std::slice::from_ref(node)).into_iter().all(is_plain);
        let fits = is_in_tile || nest::height(std::slice::from_ref(node)) <= LOOPS_OF_A_KERNEL;
        match node {
            Node::Loop(nest) if is_free && fits => nest.header.auto = true,
            Node::Loop(nest) if !nest.header.is_unrolled() => mark(&mut nest.body, is_in_tile || nest.header.is_tile),
            _ => {}
        }
    }
}

fn is_plain(header: &Header) -> bool {
    !header.is_tile && !header.is_unrolled() && header.threads == Threads::One
}
