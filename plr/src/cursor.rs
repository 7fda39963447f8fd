//! Enumerates the entries of a loop's body, iteration after iteration, by finite differences.
//!
//! The body is compiled to steps over a table of slots. Entering a loop copies the differences that its counter
//! changes, and each iteration adds to each of them the one of the next order. Nothing is multiplied.

use std::rc::Rc;

use crate::entry::Form;
use crate::{Entry, Item, Monomial, Overflow, Polynomial};

/// An index into [`Cursor::slots`].
type Slot = usize;

const ZERO: Slot = 0;

pub(crate) struct Cursor {
    slots: Vec<i128>,
    /// The cursor's own loop, then the loops of its body.
    counters: Vec<Counter>,
    steps: Vec<Step>,
    /// Where the steps of each item of the body end.
    item_ends: Vec<usize>,
    position: usize,
}

#[derive(Default)]
struct Counter {
    remaining: i128,
    /// `(target, source)`, copied on entry.
    copies: Vec<(Slot, Slot)>,
    /// `(target, source)`, added in this order after an iteration.
    additions: Vec<(Slot, Slot)>,
}

enum Step {
    Val { form: Rc<Form>, numbers: Vec<Slot> },
    Enter { counter: usize, bound: Slot, exit: usize },
    Repeat { counter: usize, start: usize },
}

impl Cursor {
    /// Stands at the start of iteration 0. Call [`Cursor::settle`] before reading.
    pub(crate) fn new(body: &[Item]) -> Self {
        let counters = vec![Counter::default()];
        let mut cursor = Self { slots: vec![0], counters, steps: Vec::new(), item_ends: Vec::new(), position: 0 };
        for item in body {
            cursor.compile(item, &mut vec![0]);
            cursor.item_ends.push(cursor.steps.len());
        }
        cursor.counters[0].enter(&mut cursor.slots);
        cursor
    }

    /// Whether the iteration has no further entry.
    pub(crate) fn is_done(&self) -> bool {
        self.position == self.steps.len()
    }

    /// How many items of the body this iteration has left behind.
    pub(crate) fn items_done(&self) -> usize {
        self.item_ends.partition_point(|&end| end <= self.position)
    }

    pub(crate) fn is_at(&self, entry: &Entry) -> bool {
        matches!(self.steps.get(self.position), Some(Step::Val { form, numbers })
            if **form == entry.form && numbers.iter().zip(&entry.numbers).all(|(&slot, &n)| self.slots[slot] == n))
    }

    /// Gives the current entry, unless the iteration is done.
    pub(crate) fn read(&self, entry: &mut Entry) -> bool {
        let Some(Step::Val { form, numbers }) = self.steps.get(self.position) else { return false };
        entry.clear().form.text.push_str(&form.text);
        entry.form.hexadecimal = form.hexadecimal;
        entry.numbers.extend(numbers.iter().map(|&slot| self.slots[slot]));
        true
    }

    pub(crate) fn advance(&mut self) -> Result<(), Overflow> {
        self.position += 1;
        self.settle()
    }

    /// Call [`Cursor::settle`] before reading.
    pub(crate) fn next_iteration(&mut self) -> Result<(), Overflow> {
        self.position = 0;
        self.counters[0].step(&mut self.slots)
    }

    /// Runs up to an entry, or to the end of the iteration.
    pub(crate) fn settle(&mut self) -> Result<(), Overflow> {
        loop {
            self.position = match self.steps.get(self.position) {
                None | Some(Step::Val { .. }) => return Ok(()),
                Some(&Step::Enter { bound, exit, .. }) if self.slots[bound] <= 0 => exit,
                Some(&Step::Enter { counter, bound, .. }) => {
                    self.counters[counter].remaining = self.slots[bound] - 1;
                    self.counters[counter].enter(&mut self.slots);
                    self.position + 1
                }
                Some(&Step::Repeat { counter, .. }) if self.counters[counter].remaining == 0 => self.position + 1,
                Some(&Step::Repeat { counter, start }) => {
                    self.counters[counter].remaining -= 1;
                    self.counters[counter].step(&mut self.slots)?;
                    start
                }
            };
        }
    }

    fn compile(&mut self, item: &Item, around: &mut Vec<usize>) {
        match item {
            Item::Val(val) => {
                let numbers = val.numbers.iter().map(|number| self.track(number, around)).collect();
                self.steps.push(Step::Val { form: val.form.clone(), numbers });
            }
            Item::Loop(nest) => {
                let (bound, counter, enter) = (self.track(&nest.bound, around), self.counters.len(), self.steps.len());
                self.counters.push(Counter::default());
                self.steps.push(Step::Enter { counter, bound, exit: 0 });
                around.push(counter);
                nest.body.iter().for_each(|item| self.compile(item, around));
                around.pop();
                self.steps.push(Step::Repeat { counter, start: enter + 1 });
                self.steps[enter] = Step::Enter { counter, bound, exit: self.steps.len() };
            }
        }
    }

    /// The slot that holds the polynomial's value inside the loops `around`.
    fn track(&mut self, polynomial: &Polynomial, around: &[usize]) -> Slot {
        let mut terms: Vec<_> = polynomial.terms().map(|(monomial, value)| (monomial, self.slot(value))).collect();
        for &counter in around {
            terms = (terms.chunk_by(|a, b| a.0.inner() == b.0.inner()))
                .map(|powers| (powers[0].0.inner(), self.track_powers(powers, counter)))
                .collect();
        }
        terms[0].1
    }

    /// The slot that holds the sum of these multiples of rising powers of `counter`.
    fn track_powers(&mut self, powers: &[(Monomial, Slot)], counter: usize) -> Slot {
        let (highest, constant) = powers[powers.len() - 1];
        let mut differences: Vec<_> = (0..highest.outer_power()).map(|_| self.slot(0)).collect();
        differences.push(constant);
        for (order, pair) in differences.windows(2).enumerate() {
            let initial = powers.iter().find(|term| term.0.outer_power() == order).map_or(ZERO, |term| term.1);
            self.counters[counter].copies.push((pair[0], initial));
            self.counters[counter].additions.push((pair[0], pair[1]));
        }
        differences[0]
    }

    fn slot(&mut self, value: i128) -> Slot {
        self.slots.push(value);
        self.slots.len() - 1
    }
}

impl Counter {
    fn enter(&self, slots: &mut [i128]) {
        self.copies.iter().for_each(|&(target, source)| slots[target] = slots[source]);
    }

    fn step(&self, slots: &mut [i128]) -> Result<(), Overflow> {
        for &(target, source) in &self.additions {
            slots[target] = slots[target].checked_add(slots[source]).ok_or(Overflow)?;
        }
        Ok(())
    }
}
