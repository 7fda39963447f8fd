// A bounds check that fires half way panics where it did, with the same cells written.
//
// RUN: rustc --edition 2024 -O %s -o %t.plain && %t.plain > %t.want
// RUN: %tessel rustc --edition 2024 -O -tessel-force -tessel-count -tessel-only=kernel %s -o %t
// RUN: %t 2> %t.counts | diff %t.want - && sort %t.counts | FileCheck %s

use std::panic::{self, AssertUnwindSafe};

const N: usize = 30;

// CHECK: kernel_flat:0: fast=1 size=0 parameters=2 loads=0 rows=0 overlap=0 memory=0
#[inline(never)]
#[unsafe(no_mangle)]
fn kernel_flat(out: &mut [u32], input: &[u32], n: usize) {
    for j in 0..n {
        for i in 1..=n - 1 {
            out[i * n + j] = out[(i - 1) * n + j].wrapping_mul(3) ^ input[j * n + i];
        }
    }
}

// CHECK: kernel_rows:0: fast=1 size=0 parameters=0 loads=0 rows=1 overlap=0 memory=0
#[inline(never)]
#[unsafe(no_mangle)]
fn kernel_rows(out: &mut [u32], input: &[Vec<u32>], n: usize) {
    for j in 0..n {
        for i in 0..n {
            out[i * n + j] += input[i][j];
        }
    }
}

fn attempt(length: usize, kernel: impl FnOnce(&mut [u32])) {
    let mut out = vec![1; length];
    let failed = panic::catch_unwind(AssertUnwindSafe(|| kernel(&mut out))).is_err();
    println!("{failed} {:x}", out.iter().fold(0_u32, |hash, &cell| hash.wrapping_mul(31) ^ cell));
}

fn main() {
    panic::set_hook(Box::new(|panic| println!("{panic}")));
    let (input, n): (Vec<u32>, _) = ((0..(N * N) as u32).collect(), std::hint::black_box(N));
    attempt(N * N, |out| kernel_flat(out, &input, n));
    attempt(N * N - 9, |out| kernel_flat(out, &input, n));
    attempt(N * N, |out| kernel_flat(out, &input[..N * N / 2], n));

    let mut rows: Vec<_> = input.chunks(N).map(<[u32]>::to_vec).collect();
    attempt(N * N, |out| kernel_rows(out, &rows, n));
    rows[11].truncate(N / 2);
    attempt(N * N, |out| kernel_rows(out, &rows, n));
}
