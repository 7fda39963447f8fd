//! What shows a model to others, and what runs it for reference.

pub mod export;
pub mod interpret;
