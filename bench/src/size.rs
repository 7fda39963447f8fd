//! The size at which a benchmark runs.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Square(u32),
    /// Of a product: the rows and the columns of its result, and the terms of each sum.
    Sides([u32; 3]),
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Square(side) => write!(f, "{side}"),
            Self::Sides([m, n, k]) => write!(f, "{m}x{n}x{k}"),
        }
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sides: Option<Vec<_>> = text.split('x').map(|side| side.parse().ok().map(NonZeroU32::get)).collect();
        match sides.as_deref() {
            Some(&[side]) => Ok(Self::Square(side)),
            Some(&[m, n, k]) => Ok(Self::Sides([m, n, k])),
            _ => Err("expected a positive number, or three as in 4096x3x256"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_has_one_side_or_three() {
        assert_eq!("8".parse(), Ok(Size::Square(8)));
        assert_eq!("4096x3x256".parse::<Size>().map(|size| size.to_string()).as_deref(), Ok("4096x3x256"));
        assert!(["", "0", "3x3", "1x0x1", "-1"].iter().all(|text| text.parse::<Size>().is_err()));
    }
}
