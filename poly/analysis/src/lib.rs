//! What can be learned of a model without changing it.

pub mod dataflow;
pub mod dependences;
pub mod equal;
pub mod exits;
pub mod inner_box;
pub mod profile;

pub mod sizes;
pub mod temporaries;
pub mod trips;
