//! Contracts each temporary array to the cells that a schedule keeps alive at once.

use tessel_analysis::temporaries::{is_per_point, users};
use tessel_model::arith::Int;
use tessel_model::{ArrayId, Scop, StatementId, Storage};

use super::{Loop, Tree};

/// What becomes of one subscript of a temporary.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Dimension {
    /// Every value needs its own cell.
    Whole,
    /// `subscript + shift` is the row of the strip at this depth, so it ranges over `size` values.
    Strip { depth: usize, shift: Int, size: i64 },
    /// One value is alive at a time.
    Dropped,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contraction {
    pub array: ArrayId,
    pub users: Vec<StatementId>,
    pub dimensions: Vec<Dimension>,
    /// No value outlives an iteration of this many outer loops.
    pub scope: usize,
    /// No value outlives one point of the iteration space.
    pub per_point: bool,
}

/// The temporaries whose users all lie in `tree`.
pub fn contract(scop: &Scop, tree: &Tree) -> Vec<Contraction> {
    let scheduled = tree.statements();
    let temporaries = scop.array_ids().filter(|&array| scop[array].storage == Storage::Temporary);
    let used = temporaries.map(|array| (array, users(scop, array)));
    used.filter(|(_, users)| !users.is_empty() && users.iter().all(|user| scheduled.contains(user)))
        .map(|(array, users)| contraction(scop, tree, array, users))
        .collect()
}

fn contraction(scop: &Scop, tree: &Tree, array: ArrayId, users: Vec<StatementId>) -> Contraction {
    let uses: Vec<_> = users
        .iter()
        .flat_map(|&user| {
            scop[user].accesses().filter(|access| access.array == array).map(move |access| (user, access))
        })
        .collect();
    let rank = uses[0].1.subscripts.len();
    let (mut shared, leaf) = shared_path(tree, &users);
    // A candidate is priced before it is checked, so a row may lack a statement.
    shared.truncate(shared.iter().take_while(|each| users.iter().all(|user| each.axis.row.contains_key(user))).count());
    let level = |row: &super::Row| users.iter().all(|user| row.get(user) == row.get(&users[0]));
    let together = match leaf {
        Some(Tree::Kernel(kernel)) => {
            kernel.axes().all(|axis| level(&axis.row))
                && [&kernel.body, &kernel.others].iter().any(|part| users.iter().all(|user| part.contains(user)))
        }
        other => other.is_some(),
    };
    if together && shared.iter().all(|each| level(&each.axis.row)) && is_per_point(scop, array) {
        let dimensions = vec![Dimension::Dropped; rank];
        return Contraction { array, users, dimensions, scope: shared.len(), per_point: true };
    }

    // The subscript that a row equals in every access, up to a shift.
    let matching = |row: &dyn Fn(StatementId) -> Int| {
        (0..rank).find_map(|dimension| {
            let mut shifts = uses.iter().map(|(user, access)| row(*user) - &access.subscripts[dimension]);
            let shift = shifts.next()?;
            let fixed = !shift.mentions(&|var| matches!(var, tessel_model::arith::Var::Counter(_)));
            (fixed && shifts.all(|other| other == shift)).then_some((dimension, shift))
        })
    };
    let mut dimensions = vec![Dimension::Whole; rank];
    let mut scope = 0;
    for (depth, Loop { axis, .. }) in shared.iter().copied().enumerate() {
        let Some((dimension, shift)) = matching(&|user| axis.row[&user].clone()) else { break };
        if dimensions[dimension] != Dimension::Dropped {
            let size = axis.size;
            dimensions[dimension] =
                if size == 1 { Dimension::Dropped } else { Dimension::Strip { depth, shift, size } };
        }
        scope += 1;
    }
    if scope == shared.len() && matches!(leaf, Some(Tree::Statements(_))) {
        let common = users.iter().map(|&user| scop.common_depth(user, users[0])).min().unwrap_or(0);
        for (dimension, _) in (0..common).map_while(|depth| matching(&|_| Int::counter(depth))) {
            dimensions[dimension] = Dimension::Dropped;
        }
    }
    Contraction { array, users, dimensions, scope, per_point: false }
}

/// The loops around all of `statements`, and their leaf if they share one.
fn shared_path<'a>(tree: &'a Tree, statements: &[StatementId]) -> (Vec<&'a Loop>, Option<&'a Tree>) {
    let (mut shared, leaf) = tree.path(statements[0]);
    let mut leaf = Some(leaf);
    for &statement in &statements[1..] {
        let (loops, own_leaf) = tree.path(statement);
        shared.truncate(shared.iter().zip(loops).take_while(|(a, b)| std::ptr::eq(**a, *b)).count());
        leaf = leaf.filter(|leaf| std::ptr::eq(*leaf, own_leaf));
    }
    (shared, leaf)
}
