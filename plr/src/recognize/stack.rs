//! The stack, and the search of its top for a new loop.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHasher;

use super::Search;
use crate::entry::Form;
use crate::{Item, Loop, MAX_DEGREE, MAX_DEPTH, Polynomial, Val};

#[derive(Default)]
pub(super) struct Stack {
    items: Vec<Item>,
    digests: Vec<Digest>,
}

/// Rules out nearly every attempt without a look at the items.
#[derive(Clone, Copy)]
struct Digest {
    /// Equal for isomorphic items.
    shape: u64,
    /// A linear function of the coefficients modulo 2^64: where all of them follow a polynomial, so does this.
    sum: u64,
}

/// The top `blocks * size` items, as `blocks` iterations of a loop of degree `blocks - 2`.
#[derive(Clone, Copy)]
struct Attempt {
    blocks: usize,
    size: usize,
}

impl Stack {
    pub(super) fn items(&self) -> &[Item] {
        &self.items
    }

    pub(super) fn push(&mut self, item: Item) {
        self.digests.push(Digest::of(&item));
        self.items.push(item);
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.digests.truncate(length);
        self.items.truncate(length);
    }

    pub(super) fn take_oldest(&mut self, count: usize) -> Vec<Item> {
        self.digests.drain(..count);
        self.items.drain(..count).collect()
    }

    /// Pops the shortest segment that is a loop, at the lowest degree, and gives its body and its count.
    pub(super) fn take_new_loop(&mut self, search: &Search) -> Option<(Vec<Item>, i128)> {
        let mut attempts = self.likely_attempts(search);
        attempts.sort_by_key(|attempt| (attempt.length(), attempt.blocks));
        let (attempt, body) = attempts.into_iter().find_map(|attempt| Some((attempt, self.body(attempt, search)?)))?;
        self.truncate(self.items.len() - attempt.length());
        Some((body, attempt.blocks as i128))
    }

    /// The attempts that the last items of the blocks do not rule out.
    fn likely_attempts(&self, search: &Search) -> Vec<Attempt> {
        let (fewest, most) = if search.affine { (3, 3) } else { (2, search.degree + 2) };
        let mut attempts = Vec::new();
        for size in 1..=search.window.min(self.items.len() / 2) {
            self.each_fit(0, size, most, |blocks| {
                attempts.extend((blocks >= fewest).then_some(Attempt { blocks, size }))
            });
        }
        attempts
    }

    /// Calls `found` with each number of blocks, up to `most`, across which the digests `offset` below the end of
    /// a block have one shape and a highest difference of zero.
    fn each_fit(&self, offset: usize, size: usize, most: usize, mut found: impl FnMut(usize)) {
        let mut index = self.digests.len() - 1 - offset;
        let shape = self.digests[index].shape;
        if self.digests[index - size].shape != shape {
            return;
        }
        let mut differences = [0u64; MAX_DEGREE + 2];
        differences[0] = self.digests[index].sum;
        for blocks in 2..=most {
            if blocks * size > self.digests.len() || self.digests[index - size].shape != shape {
                return;
            }
            index -= size;
            let mut difference = self.digests[index].sum;
            for later in &mut differences[..blocks - 1] {
                difference = std::mem::replace(later, difference).wrapping_sub(difference);
            }
            differences[blocks - 1] = difference;
            if difference == 0 {
                found(blocks);
            }
        }
    }

    fn body(&self, attempt: Attempt, search: &Search) -> Option<Vec<Item>> {
        let likely = (1..attempt.size).all(|offset| {
            let mut fits = false;
            self.each_fit(offset, attempt.size, attempt.blocks, |blocks| fits |= blocks == attempt.blocks);
            fits
        });
        let segment = &self.items[self.items.len() - attempt.length()..];
        if !likely || segment[..attempt.size].iter().any(|item| item.depth() >= MAX_DEPTH) {
            return None;
        }
        let body = interpolate_blocks(&segment.chunks(attempt.size).collect::<Vec<_>>())?;
        (!search.affine || body.iter().all(Item::is_affine)).then_some(body)
    }
}

impl Attempt {
    fn length(self) -> usize {
        self.blocks * self.size
    }
}

impl Digest {
    fn of(item: &Item) -> Self {
        let mut shape = FxHasher::default();
        hash_shape(item, &mut shape);
        let (mut sum, mut position) = (0u64, 0u64);
        item.visit(&mut |polynomial| {
            position += 1;
            for (monomial, coefficient) in polynomial.terms() {
                let mut factor = FxHasher::default();
                (position, monomial.bits()).hash(&mut factor);
                sum = sum.wrapping_add((coefficient as u64).wrapping_mul(factor.finish() | 1));
            }
        });
        Self { shape: shape.finish(), sum }
    }
}

fn hash_shape(item: &Item, hasher: &mut FxHasher) {
    match item {
        Item::Val(val) => val.form.text.hash(hasher),
        Item::Loop(nest) => {
            nest.body.len().hash(hasher);
            nest.body.iter().for_each(|item| hash_shape(item, hasher));
        }
    }
}

/// The body whose iterations are these blocks, if they are isomorphic and their numbers fit.
fn interpolate_blocks(blocks: &[&[Item]]) -> Option<Vec<Item>> {
    let size = blocks[0].len();
    if blocks.iter().any(|block| block.len() != size) {
        return None;
    }
    (0..size).map(|index| interpolate_items(blocks.iter().map(|block| &block[index]))).collect()
}

fn interpolate_items<'a>(items: impl Iterator<Item = &'a Item>) -> Option<Item> {
    let (mut vals, mut loops) = (Vec::new(), Vec::new());
    for item in items {
        match item {
            Item::Val(val) => vals.push(val),
            Item::Loop(nest) => loops.push(nest),
        }
    }
    if vals.is_empty() {
        let bound = Polynomial::interpolate(&loops.iter().map(|nest| &nest.bound).collect::<Vec<_>>())?;
        let body = interpolate_blocks(&loops.iter().map(|nest| &nest.body[..]).collect::<Vec<_>>())?;
        return Some(Item::Loop(Loop { bound, body: body.into() }));
    }
    if !loops.is_empty() || vals.iter().any(|val| val.form != vals[0].form) {
        return None;
    }
    let numbers = (0..vals[0].numbers.len())
        .map(|index| Polynomial::interpolate(&vals.iter().map(|val| &val.numbers[index]).collect::<Vec<_>>()))
        .collect::<Option<_>>()?;
    let hexadecimal = vals.iter().fold(0, |all, val| all | val.form.hexadecimal);
    Some(Item::Val(Val { form: Rc::new(Form { text: vals[0].form.text.clone(), hexadecimal }), numbers }))
}
