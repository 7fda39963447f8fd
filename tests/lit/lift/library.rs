// What Rust's standard library leaves in the IR.
//
// RUN: rustc --edition 2024 -O %s -o %t.plain && %t.plain > %t.want
// RUN: %tessel rustc --edition 2024 -O -tessel-force -tessel-count -tessel-only=kernel %s -o %t
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s

// CHECK: kernel_powers:0: fast=1 size=0 parameters=0
#[inline(never)]
#[unsafe(no_mangle)]
fn kernel_powers(x: &[f64], out: &mut [i16]) {
    for (out, a) in out.iter_mut().zip(x) {
        *out = x.iter().map(|b| (a - b).powi(5) * 900.0 + b.powi(-3)).sum::<f64>() as i16;
    }
}

// The time loop is in the SCoP if the two lengths, which trade places with the pointers, are equal.
// CHECK: kernel_swaps:0: fast=2 size=0 parameters=0 loads=1
#[inline(never)]
#[unsafe(no_mangle)]
fn kernel_swaps(mut old: Vec<f64>, mut new: Vec<f64>, n: usize, steps: usize) -> Vec<f64> {
    for _ in 0..steps {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                new[i * n + j] = 0.3 * (old[(i - 1) * n + j] + old[(i + 1) * n + j] + old[i * n + j - 1]);
            }
        }
        std::mem::swap(&mut old, &mut new);
    }
    old
}

fn main() {
    let n = std::hint::black_box(19);
    let sample = |length: usize| (0..length).map(|i| (i % 23 + 1) as f64 / 7.0).collect::<Vec<_>>();
    let mut out = vec![0; 2 * n];
    kernel_powers(&sample(2 * n), &mut out);
    println!("{out:?}");
    for (steps, spare) in [(6, 0), (7, 0), (7, 1)] {
        println!("{:?}", kernel_swaps(sample(n * n), sample(n * n + spare), n, steps));
    }
}
