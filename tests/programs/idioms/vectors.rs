// Results that are built with `push` and `collect`.
use std::hint::black_box;
use std::panic::catch_unwind;

#[unsafe(no_mangle)]
#[inline(never)]
fn pushed(a: &[Vec<f64>], b: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut result = Vec::new();
    for i in 0..a.len() {
        let mut row = Vec::new();
        for j in 0..b[0].len() {
            let mut sum = 0.0;
            for k in 0..b.len() {
                sum += a[i][k] * b[k][j];
            }
            row.push(sum);
        }
        result.push(row);
    }
    result
}

#[unsafe(no_mangle)]
#[inline(never)]
fn flat(n: usize, a: &[f64], b: &[f64]) -> Vec<f64> {
    let mut result = Vec::with_capacity(n);
    for row in a.chunks_exact(n) {
        for column in b.chunks_exact(n) {
            result.push(row.iter().zip(column).map(|(x, y)| x * y).sum());
        }
    }
    result
}

#[inline(never)]
fn collected(n: usize, a: &[f64], b: &[f64]) -> Vec<Vec<f64>> {
    (0..n).map(|i| (0..n).map(|j| (0..n).map(|k| a[i * n + k] * b[k * n + j]).sum()).collect()).collect()
}

fn show(values: Vec<f64>) {
    println!("{:016x}", values.iter().fold(0_u64, |hash, value| hash.rotate_left(7) ^ value.to_bits()));
}

fn main() {
    let n = black_box(101);
    let matrix = |seed: usize| -> Vec<Vec<f64>> {
        (0..n).map(|i| (0..n).map(|j| ((i * seed + j) % 89) as f64 / 41.0 - 1.0).collect()).collect()
    };
    let (a, mut b) = (matrix(7), matrix(31));
    show(pushed(&a, &b).concat());
    show(flat(n, &a.concat(), &b.concat()));
    show(collected(n, &a.concat(), &b.concat()).concat());
    b[50].pop();
    std::panic::set_hook(Box::new(|_| {}));
    println!("{}", catch_unwind(|| pushed(&a, &b)).is_err());
}
