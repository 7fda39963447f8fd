//! The trace format and its checker.
