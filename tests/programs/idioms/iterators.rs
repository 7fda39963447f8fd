// Strided walks and chunks of run-time sizes, whole and ragged, and a check whose panic names its indices.
use std::hint::black_box;

#[inline(never)]
fn strided(cells: &[f64], columns: usize, out: &mut [f64]) {
    for p in 0..columns {
        for q in 0..columns {
            let (a, b) = (cells[p..].iter().step_by(columns), cells[q..].iter().step_by(columns));
            out[p * columns + q] = a.zip(b).map(|(a, b)| a * b).sum();
        }
    }
}

#[inline(never)]
fn chunked(cells: &mut [f64], width: usize, weights: &[f64]) {
    for row in cells.chunks_mut(width) {
        let mut carried = 0.0;
        for (cell, weight) in row.iter_mut().zip(weights) {
            carried = carried * 0.5 + *cell * weight;
            *cell = carried;
        }
    }
}

#[inline(always)]
fn at(cells: &[f64], side: usize, row: usize, column: usize) -> f64 {
    if row >= side || column >= side {
        panic!("cell ({row}, {column}) lies outside");
    }
    cells[row * side + column]
}

#[inline(never)]
fn worded(n: usize, side: usize, cells: &[f64], out: &mut [f64]) {
    for r in 0..n {
        for c in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += cells[r * n + k] * at(cells, side, k, c);
            }
            out[r * n + c] = sum;
        }
    }
}

fn show(cells: &[f64]) {
    println!("{:016x}", cells.iter().fold(0, |hash: u64, cell| hash.rotate_left(7) ^ cell.to_bits()));
}

fn main() {
    let cells: Vec<f64> = (0..900).map(|i| (i % 101) as f64 / 37.0 - 1.0).collect();
    let mut out = vec![0.25; 900];
    for length in [400, 407, 20, 39] {
        strided(black_box(&cells[..length]), black_box(20), black_box(&mut out));
        chunked(black_box(&mut out[..length]), black_box(20), black_box(&cells));
        show(&out);
    }
    for side in [24, 23] {
        let run = || worded(black_box(24), black_box(side), black_box(&cells), black_box(&mut out));
        let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).err();
        println!("{:?}", panic.and_then(|payload| payload.downcast::<String>().ok()));
        show(&out);
    }
}
