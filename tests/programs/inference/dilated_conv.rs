// A causal convolution over time with a dilation, as in a network for audio.
use std::hint::black_box;
use std::time::Instant;

#[inline(never)]
fn convolve(channels: usize, steps: usize, taps: usize, dilation: usize, x: &[f32], weights: &[f32], y: &mut [f32]) {
    let length = steps + (taps - 1) * dilation;
    for o in 0..channels {
        for t in 0..steps {
            let mut sum = 0.0;
            for c in 0..channels {
                for k in 0..taps {
                    sum += weights[(o * channels + c) * taps + k] * x[c * length + t + k * dilation];
                }
            }
            y[o * steps + t] = sum;
        }
    }
}

fn main() {
    let steps = std::env::args().nth(1).map_or(4000, |text| text.parse().unwrap());
    let (channels, taps, dilation) = black_box((64, 3, 4));
    let x: Vec<_> = (0..channels * (steps + (taps - 1) * dilation)).map(|i| (i % 101) as f32 / 50.0 - 1.0).collect();
    let weights: Vec<_> = (0..channels * channels * taps).map(|i| (i % 37) as f32 / 91.0 - 0.2).collect();
    let mut y = vec![0.0; channels * steps];
    let start = Instant::now();
    for _ in 0..6 {
        convolve(channels, steps, taps, dilation, &x, &weights, black_box(&mut y));
    }
    eprintln!("seconds={:.4}", start.elapsed().as_secs_f64());
    println!("{:016x}", y.iter().fold(0_u64, |hash, y| hash.wrapping_mul(1_000_003) ^ u64::from(y.to_bits())));
}
