//! The `tessel` command.

fn main() {}
