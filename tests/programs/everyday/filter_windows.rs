// A long FIR filter over sliding windows, whose output is scaled to 16-bit samples.
unsafe extern "C" {
    safe fn clock() -> std::ffi::c_long; // processor time in microseconds
}

#[inline(never)]
fn filter(signal: &[f32], taps: &[f32], out: &mut [i16]) {
    for (sample, window) in out.iter_mut().zip(signal.windows(taps.len())) { // fast path
        let sum = window.iter().zip(taps.iter().rev()).fold(0.0, |sum, (x, tap)| sum + x * tap);
        *sample = (sum * 3000.0) as i16;
    }
}

fn fnv(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf29ce484222325, |h, b| (h ^ u64::from(b)).wrapping_mul(0x100000001b3))
}

fn main() {
    let n: usize = std::env::args().nth(1).map_or(500_000, |s| s.parse().unwrap());
    let signal: Vec<f32> = (0..n + 400).map(|i| (i % 101) as f32 / 50.0 - 1.0).collect();
    let taps: Vec<f32> = (0..100 + n % 7 + n / 2500).map(|i| (i % 89) as f32 / 44.0 - 1.0).collect();
    let mut out = vec![-1; n];
    let start = clock();
    filter(&signal, &taps, &mut out);
    eprintln!("seconds={:.4}", (clock() - start) as f64 / 1e6);
    println!("{:016x}", fnv(out.iter().flat_map(|v| v.to_le_bytes())));
}
