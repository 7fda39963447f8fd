// A summed-area table, column by column, with inclusive ranges on a grid that implements Index.
unsafe extern "C" {
    safe fn clock() -> std::ffi::c_long; // processor time in microseconds
}

use std::ops::{Index, IndexMut};

struct Grid<T> {
    width: usize,
    cells: Vec<T>,
}

impl<T> Index<(usize, usize)> for Grid<T> {
    type Output = T;

    fn index(&self, (x, y): (usize, usize)) -> &T {
        assert!(x < self.width);
        &self.cells[y * self.width + x]
    }
}

impl<T> IndexMut<(usize, usize)> for Grid<T> {
    fn index_mut(&mut self, (x, y): (usize, usize)) -> &mut T {
        assert!(x < self.width);
        &mut self.cells[y * self.width + x]
    }
}

#[inline(never)]
fn integrate(image: &Grid<u8>, height: usize, sums: &mut Grid<u32>) {
    for x in 1..=image.width { // fast path
        for y in 1..=height {
            sums[(x, y)] = u32::from(image[(x - 1, y - 1)]) + sums[(x - 1, y)] + sums[(x, y - 1)] - sums[(x - 1, y - 1)];
        }
    }
}

fn fnv(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf29ce484222325, |h, b| (h ^ u64::from(b)).wrapping_mul(0x100000001b3))
}

fn main() {
    let width: usize = std::env::args().nth(1).map_or(4000, |s| s.parse().unwrap());
    let height = width * 3 / 4 + 1;
    let image = Grid { width, cells: (0..width * height).map(|i| (i * 7919 >> 5) as u8).collect() };
    let mut sums = Grid { width: width + 1, cells: vec![1; (width + 1) * (height + 1)] };
    let start = clock();
    integrate(&image, height, &mut sums);
    eprintln!("seconds={:.4}", (clock() - start) as f64 / 1e6);
    println!("{:016x}", fnv(sums.cells.iter().flat_map(|v| v.to_le_bytes())));
}
