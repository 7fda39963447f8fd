//! Polynomial loop recognition in traces.
