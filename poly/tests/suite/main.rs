//! The tests of the planner, which span its crates.

mod abreast;
mod check;
mod dataflow;
mod export;
mod inner_box;
mod lanes;
mod normalize;
mod plans;
mod readers;
mod recipe;
mod schedule;
mod support;
mod text;
