//! One temporary for the phis that pass a variable in and out of nested loops, in place of copies between them.
//!
//! A class of temporaries can share a cell if each is only read while the cell holds its value. That is checked by
//! following, through every combination of branches, the set of those whose value the cell holds.

use std::collections::BTreeSet;

use tessel_llvm::ir::Opcode;
use tessel_model::{Access, ArrayId, Op};

use super::Lifter;
use super::statements::{Body, Cell, Draft};
use crate::detect::Scope;
use crate::path::{Choice, Path};
use crate::region::Region;

type Class = BTreeSet<ArrayId>;

const MOST_CHOICES: usize = 4;
const MOST_STEPS: usize = 20_000;

impl Lifter<'_> {
    pub(super) fn coalesce(&mut self, body: &mut Body) {
        let is_phi = |id: ArrayId| matches!(body.cells[id.0], Cell::Temporary(_, value, _) if value.is(Opcode::Phi));
        let mut unusable = Class::new();
        for draft in body.drafts.iter().filter(|draft| self.is_predicated(&draft.site)) {
            unusable.extend(draft.statement.accesses().map(|access| access.array));
        }
        let mut classes: Vec<Class> = Vec::new();
        for pair in body.drafts.iter().filter_map(|draft| Some([draft.statement.write.array, copied(draft)?])) {
            let touches = |class: &Class| pair.iter().any(|id| class.contains(id));
            let class: Class = classes.iter().filter(|class| touches(class)).flatten().copied().chain(pair).collect();
            let mut check = Check { region: self.region, drafts: &body.drafts, class: &class, steps: MOST_STEPS };
            if pair.into_iter().all(is_phi) && class.is_disjoint(&unusable) && check.body(None, Class::new()).is_some()
            {
                classes.retain(|class| !touches(class));
                classes.push(class);
            }
        }
        let shared = |access: &Access| {
            let first = classes.iter().find(|class| class.contains(&access.array)).and_then(Class::first);
            Access { array: first.copied().unwrap_or(access.array), subscripts: access.subscripts.clone() }
        };
        body.drafts
            .iter_mut()
            .for_each(|draft| draft.statement = super::finish::with_accesses(&draft.statement, shared));
        body.drafts
            .retain(|draft| copied(draft) != Some(draft.statement.write.array) || !is_phi(draft.statement.write.array));
    }
}

fn copied(draft: &Draft) -> Option<ArrayId> {
    match draft.statement.value.nodes() {
        [only] => {
            if let Op::Read(access) = &only.op {
                Some(access.array)
            } else {
                None
            }
        }
        _ => None,
    }
}

struct Check<'a> {
    region: &'a Region<'a>,
    drafts: &'a [Draft],
    class: &'a Class,
    steps: usize,
}

enum Item<'a> {
    Statement(&'a Draft),
    Loop(Scope),
}

impl<'a> Check<'a> {
    /// What the cell holds after one iteration, or `None` if something is read that it may not hold.
    fn body(&mut self, scope: Scope, held: Class) -> Option<Class> {
        let items = self.items(scope);
        let mut choices: Vec<Choice> = Vec::new();
        items
            .iter()
            .flat_map(|item| item.1.choices())
            .for_each(|choice| _ = super::symbols::intern(&mut choices, choice));
        let mut after = self.class.clone();
        for outcomes in 0..1_u32 << Some(choices.len()).filter(|&count| count <= MOST_CHOICES)? {
            let outcome =
                |choice| choices.iter().position(|&known| known == choice).is_some_and(|at| outcomes >> at & 1 == 1);
            let is_taken =
                |path: &Path| path.0.iter().any(|way| way.iter().all(|literal| outcome(literal.0) == literal.1));
            let mut held = held.clone();
            for (_, _, item) in items.iter().filter(|item| is_taken(item.1)) {
                self.steps = self.steps.checked_sub(1)?;
                held = match *item {
                    Item::Statement(draft) => self.statement(draft, held)?,
                    Item::Loop(inner) => self.repeated(inner, held)?,
                };
            }
            after = &after & &held;
        }
        Some(after)
    }

    /// The statements and loops directly in a scope that touch the class, in program order.
    fn items(&self, scope: Scope) -> Vec<(usize, &'a Path, Item<'a>)> {
        let touches = |draft: &&Draft| draft.statement.accesses().any(|access| self.class.contains(&access.array));
        let drafts: Vec<&Draft> = self.drafts.iter().filter(touches).collect();
        let holds_any =
            |header| drafts.iter().any(|draft| self.region.around(draft.site.scope).any(|around| around == header));
        let loops = self.region.loops.iter().filter(|inner| inner.parent == scope && holds_any(inner.header));
        let own = drafts.iter().filter(|draft| draft.site.scope == scope);
        let mut items: Vec<_> = own.map(|&draft| (draft.site.slot, &draft.site.path, Item::Statement(draft))).collect();
        items.extend(loops.map(|inner| (inner.before, &inner.entry, Item::Loop(Some(inner.header)))));
        items.sort_by_key(|item| item.0);
        items
    }

    fn repeated(&mut self, scope: Scope, mut held: Class) -> Option<Class> {
        loop {
            let after = self.body(scope, held.clone())?;
            if held.is_subset(&after) {
                return Some(after);
            }
            held = &held & &after;
        }
    }

    fn statement(&self, draft: &Draft, mut held: Class) -> Option<Class> {
        let written = draft.statement.write.array;
        if draft.statement.reads().any(|read| self.class.contains(&read.array) && !held.contains(&read.array)) {
            return None;
        }
        if self.class.contains(&written) {
            held.retain(|_| copied(draft).is_some_and(|source| self.class.contains(&source)));
            held.insert(written);
        }
        Some(held)
    }
}
