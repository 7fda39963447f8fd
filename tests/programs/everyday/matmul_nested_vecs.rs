// Matrix product on vectors of vectors, with an enumerated iterator for the result.
unsafe extern "C" {
    safe fn clock() -> std::ffi::c_long; // processor time in microseconds
}

#[inline(never)]
fn multiply(a: &[Vec<f64>], b: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut c = vec![vec![0.0; b[0].len()]; a.len()];
    for (i, row) in c.iter_mut().enumerate() { // fast path
        for (j, cell) in row.iter_mut().enumerate() {
            for k in 0..b.len() {
                *cell += a[i][k] * b[k][j];
            }
        }
    }
    c
}

fn fnv(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf29ce484222325, |h, b| (h ^ u64::from(b)).wrapping_mul(0x100000001b3))
}

fn main() {
    let n: usize = std::env::args().nth(1).map_or(500, |s| s.parse().unwrap());
    let sample = |rows: usize, cols: usize| -> Vec<Vec<f64>> {
        (0..rows).map(|i| (0..cols).map(|j| ((i * 31 + j * 17) % 101) as f64 / 37.0 - 1.0).collect()).collect()
    };
    let (a, b) = (sample(n + 7, n + 3), sample(n + 3, n));
    let start = clock();
    let c = multiply(&a, &b);
    eprintln!("seconds={:.4}", (clock() - start) as f64 / 1e6);
    println!("{:016x}", fnv(c.iter().flatten().flat_map(|v| v.to_le_bytes())));
}
