//! A box of sizes in which a version runs, and how it is peeled out of a sample.
//!
//! The box starts with everything. Then slices are cut off its faces: first those whose points are better left to
//! another version, then those that hold the most points at which it may lose, for the least value.

/// What a further cut takes from the value of a box. It doubles with each cut of the same face, so that a face does
/// not creep after losses that lie along another.
const PRICE_OF_A_CUT: f64 = 0.002;

pub(super) struct Point {
    /// Each size, and then their product.
    pub features: Vec<i64>,
    /// What running the version here adds to the mean score, unless it may lose.
    pub value: Option<f64>,
}

#[derive(Debug, Clone)]
pub(super) struct Region {
    /// The least and the greatest value of each feature.
    pub ranges: Vec<[i64; 2]>,
    cuts: Vec<[i32; 2]>,
}

struct Cut {
    feature: usize,
    /// 0 for the low face.
    side: usize,
    bound: i64,
    /// The value that it takes away for each loss that it removes. Negative if it adds value.
    price: f64,
}

impl Region {
    pub const OPEN: [i64; 2] = [1, i64::MAX];

    pub fn new(ranges: Vec<[i64; 2]>) -> Self {
        Self { cuts: vec![[0; 2]; ranges.len()], ranges }
    }

    /// Makes the cuts of one high face dearer. The sample is thin at large sizes, and such a cut loses all of those.
    pub fn spare_high_face(&mut self, feature: usize) {
        self.cuts[feature][1] += 2;
    }

    pub fn holds(&self, features: &[i64]) -> bool {
        self.ranges.iter().zip(features).all(|([least, most], value)| (least..=most).contains(&value))
    }

    /// The same points in fewer boxes, where one holds another or two make one.
    pub fn joined<'a>(regions: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for mut region in regions.into_iter().cloned() {
            while let Some((at, union)) =
                all.iter().enumerate().find_map(|(at, known)| Some((at, known.union(&region)?)))
            {
                all.remove(at);
                region = union;
            }
            all.push(region);
        }
        all
    }

    /// The box around two boxes, if it has no other points.
    fn union(&self, other: &Self) -> Option<Self> {
        let pairs = || self.ranges.iter().zip(&other.ranges);
        let hull = Self::new(pairs().map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])]).collect());
        let touch = pairs().all(|(a, b)| a[0].max(b[0]) - 1 <= a[1].min(b[1]));
        let are_in_line = touch && pairs().filter(|(a, b)| a != b).count() == 1;
        (are_in_line || hull.ranges == self.ranges || hull.ranges == other.ranges).then_some(hull)
    }

    /// Shrinks the box until it has no point that may lose, and gives the value of those that are left, if any are.
    pub fn peel(&mut self, points: &[Point]) -> Option<f64> {
        let mut inside: Vec<_> = points.iter().collect();
        loop {
            inside.retain(|point| self.holds(&point.features));
            let has_losses = inside.iter().any(|point| point.value.is_none());
            match self.cheapest_cut(&inside).filter(|cut| has_losses || cut.price < 0.0) {
                Some(Cut { feature, side, bound, .. }) => {
                    self.ranges[feature][side] = bound;
                    self.cuts[feature][side] += 1;
                }
                None => return inside.iter().map(|point| point.value).sum(),
            }
        }
    }

    fn cheapest_cut(&self, inside: &[&Point]) -> Option<Cut> {
        let mut cuts = Vec::new();
        for (feature, side) in (0..self.ranges.len()).flat_map(|feature| [(feature, 0), (feature, 1)]) {
            let mut sorted = inside.to_vec();
            sorted.sort_by_key(|point| if side == 0 { point.features[feature] } else { -point.features[feature] });
            let (mut price, mut losses, mut outer) = (PRICE_OF_A_CUT * 2.0_f64.powi(self.cuts[feature][side]), 0, None);
            for slice in sorted.chunk_by(|a, b| a.features[feature] == b.features[feature]) {
                let inner = slice[0].features[feature];
                // The bound lies at a point that is worth having, or halfway if the other side is safe too.
                if let Some(outer) = outer.filter(|_| slice.iter().any(|point| point.value > Some(0.0)))
                    && (losses > 0 || price < 0.0)
                {
                    let halfway = (inner as f64 * outer as f64).sqrt() as i64 + 1 - side as i64;
                    let bound =
                        if losses > 0 { inner } else { halfway.clamp(inner.min(outer + 1), inner.max(outer - 1)) };
                    cuts.push(Cut {
                        feature,
                        side,
                        bound,
                        price: if price < 0.0 { price } else { price / f64::from(losses) },
                    });
                }
                price += slice.iter().filter_map(|point| point.value).sum::<f64>();
                losses += slice.iter().filter(|point| point.value.is_none()).count() as i32;
                outer = Some(inner);
            }
        }
        cuts.into_iter().min_by(|a, b| a.price.total_cmp(&b.price))
    }
}
