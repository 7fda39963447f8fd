//! Steps from model to model, and schedules: their tree, their check and the storage that they need.

pub mod dots;
pub mod gather;
pub mod normalize;
pub mod peel;
pub mod scans;
pub mod schedule;
