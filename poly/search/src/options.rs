//! What the user may ask of the planner.

/// When to split a domain around its maximal parametric inner box.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum BoxMode {
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Options {
    /// Transform whatever is legal, with no profitability test or size threshold.
    pub force: bool,
    pub parallel: bool,
    /// The new code may call no library function.
    pub no_alloc: bool,
    /// The most scratch memory that packed panels may take, if the usual source of it is not to be had.
    pub scratch_bytes: Option<usize>,
    pub inner_boxes: BoxMode,
    /// The iterations in every cache tile, in place of the sizes that follow from the caches.
    pub tile_size: Option<i64>,
}
