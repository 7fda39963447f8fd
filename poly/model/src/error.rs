//! Why the model could not be analysed or planned.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the analysis ran out of its operation budget")]
    Budget,
    #[error("a coefficient does not fit 64 bits")]
    Overflow,
    #[error("a product of two variables is not affine")]
    NotAffine,
    #[error("it has more than {limit} {what}")]
    Limit { what: &'static str, limit: usize },
    #[error("no new order is expected to be faster: {0}")]
    NoGain(String),
    #[error("new loops could not keep its bits, since {0}")]
    OtherBits(&'static str),
    #[error("the new order did not pass the check: {0}")]
    Illegal(String),
    /// The user's schedule cannot be followed.
    #[error("{0}")]
    Refused(String),
    #[error("isl failed: {0}")]
    Isl(String),
}

impl From<isl_rs::LibISLError> for Error {
    fn from(error: isl_rs::LibISLError) -> Self {
        if crate::isl::budget_is_spent() { Self::Budget } else { Self::Isl(error.to_string()) }
    }
}
