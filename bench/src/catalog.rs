//! Which benchmarks there are, and at which sizes they run.

use crate::size::Size;
use anyhow::Result;
use std::path::PathBuf;
use tessel_harness::{repository, sources_in, stem};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Scale {
    /// Sizes that fit the caches, without the whole programs.
    Small,
    /// Sizes at which a plain build takes up to a few seconds.
    Large,
    /// Small and large, every product in every order and transposition, and products up to 4000.
    Full,
}

#[derive(Debug, Clone)]
pub struct Benchmark {
    /// `GROUP/NAME`.
    pub name: String,
    pub source: PathBuf,
    pub defines: Vec<String>,
    /// Options of the plugin.
    pub options: Vec<String>,
    /// A whole program with a size of its own gets no entry here.
    pub sizes: Vec<Size>,
    /// It has its own `main`, where the others use `kernels/bench.c`.
    pub is_program: bool,
}

/// The group, the file in `kernels/`, the small size and the large size.
const KERNELS: &[(&str, &str, u32, u32)] = &[
    ("contraction", "min_plus", 100, 1000),
    ("contraction", "tensor", 10, 32),
    ("contraction", "distances", 160, 1600),
    ("contraction", "convolution", 20, 96),
    ("contraction", "rank_k", 100, 1200),
    ("contraction", "rank_2k", 100, 1200),
    ("contraction", "row_transform", 32, 300),
    ("solver", "triangular_product", 100, 1200),
    ("solver", "triangular_solve", 100, 1200),
    ("solver", "lu", 120, 1500),
    ("solver", "cholesky", 120, 1500),
    ("solver", "qr", 100, 900),
    ("matvec", "matvec", 150, 2000),
    ("matvec", "matvec_pair", 150, 2000),
    ("matvec", "gradient", 150, 2000),
    ("matvec", "substitution", 150, 2000),
    ("recurrence", "recursive_filter", 150, 3000),
    ("recurrence", "tridiagonal", 150, 2000),
    ("stencil", "jacobi", 100, 2000),
    ("stencil", "diffusion", 24, 160),
    ("stencil", "acoustics", 100, 1600),
    ("stencil", "gauss_seidel", 100, 1500),
    ("dynamic", "shortest_paths", 120, 1500),
    ("dynamic", "intervals", 150, 1800),
    ("dynamic", "alignment", 200, 5000),
    ("network", "depthwise_layer", 14, 28),
    ("network", "byte_product", 64, 384),
    ("image", "gaussian", 320, 1920),
    ("image", "resize", 320, 1920),
    ("guard", "tiny_product", 3, 3),
];

/// Kernels over slanted domains, each of which runs with every value of `-tessel-mpib`: the file and two sizes.
const SLANTED: &[(&str, u32, u32)] = &[
    ("polytope", 2000, 40_000),
    ("padded_convolution", 24, 128),
    ("band_product", 160, 1600),
    ("trapezoid_product", 64, 700),
];

/// The group in which one product runs at many shapes, beside the libraries.
pub const SHAPED: &str = "shaped";
const SMALL_SQUARES: [u32; 12] = [2, 3, 4, 6, 8, 12, 15, 16, 24, 32, 48, 64];
const LARGE_SQUARES: [u32; 5] = [128, 192, 256, 512, 1500];
const SKINNY: [[u32; 3]; 8] = [
    [1, 1024, 1024],
    [4, 1024, 1024],
    [1024, 1, 1024],
    [4096, 3, 256],
    [4096, 8, 256],
    [1024, 1024, 16],
    [16, 16, 4096],
    [20_000, 3, 3],
];

/// The folders of `tests/programs` whose programs time themselves. Each is a group.
const PROGRAMS: [&str; 5] = ["everyday", "simulation", "shapes", "inference", "slower"];

pub fn catalog(scale: Scale) -> Result<Vec<Benchmark>> {
    let mut all = products(scale);
    all.extend(["double", "float"].map(|element| shaped_product(element, scale)));
    all.extend(KERNELS.iter().map(|&(group, file, small, large)| kernel(group, file, scale.sizes(small, large))));
    let lu = kernel("solver", "lu", scale.sizes(120, 1500));
    all.push(Benchmark { name: "solver/lu_doolittle".into(), defines: vec!["-DDOOLITTLE".into()], ..lu });
    all.extend([1, 2].map(|stride| Benchmark {
        name: format!("network/conv_layer-stride{stride}"),
        defines: vec![format!("-DSTRIDE={stride}")],
        ..kernel("network", "conv_layer", scale.sizes(14, 56))
    }));
    for &(file, small, large) in SLANTED {
        all.extend(["never", "always", "auto"].map(|mode| Benchmark {
            name: format!("box/{file}-{mode}"),
            options: vec![format!("-tessel-mpib={mode}")],
            ..kernel("box", file, scale.sizes(small, large))
        }));
    }
    for folder in PROGRAMS.into_iter().filter(|_| scale != Scale::Small) {
        let program = |source: PathBuf| Benchmark {
            is_program: true,
            source: source.clone(),
            ..kernel(folder, stem(&source), Vec::new())
        };
        all.extend(sources_in(&repository("tests/programs").join(folder))?.into_iter().map(program));
    }
    let groups: Vec<_> = all.iter().map(|benchmark| group(&benchmark.name).to_owned()).collect();
    all.sort_by_key(|benchmark| groups.iter().position(|name| name == group(&benchmark.name)));
    Ok(all)
}

pub fn group(name: &str) -> &str {
    name.split('/').next().unwrap_or(name)
}

impl Scale {
    fn sizes(self, small: u32, large: u32) -> Vec<u32> {
        match self {
            Self::Small => vec![small],
            Self::Full if small != large => vec![small, large],
            _ => vec![large],
        }
    }
}

fn kernel(group: &str, file: &str, sizes: Vec<u32>) -> Benchmark {
    let in_c = repository(&format!("bench/kernels/{file}.c"));
    let source = if in_c.exists() { in_c } else { in_c.with_extension("cpp") };
    let (defines, options) = Default::default();
    let sizes = sizes.into_iter().map(Size::Square).collect();
    Benchmark { name: format!("{group}/{file}"), source, defines, options, sizes, is_program: false }
}

fn products(scale: Scale) -> Vec<Benchmark> {
    let mut all = Vec::new();
    for element in ["double", "float"] {
        for order in ["ijk", "ikj", "jik", "jki", "kij", "kji"] {
            let transpositions = if scale == Scale::Full || order == "ijk" { 4 } else { 1 };
            for transposed in &["nn", "nt", "tn", "tt"][..transpositions] {
                all.push(product(element, order, transposed, product_sizes(scale, order, transposed)));
            }
        }
    }
    all
}

/// LLVM does best on `ikj`, so that order has the sweep which shows whether the plugin ever loses.
fn product_sizes(scale: Scale, order: &str, transposed: &str) -> Vec<u32> {
    match (scale, (order, transposed) == ("ikj", "nn")) {
        (Scale::Small, false) => vec![100],
        (Scale::Small, true) => vec![8, 16, 32, 64, 100],
        (Scale::Large, false) => vec![500],
        (Scale::Large, true) => vec![8, 16, 32, 64, 128, 256, 500, 1024, 2000],
        (Scale::Full, false) => vec![8, 32, 128, 500, 1024, 2000],
        (Scale::Full, true) => vec![8, 12, 16, 24, 32, 48, 64, 128, 256, 500, 1024, 2000, 4000],
    }
}

fn product(element: &str, order: &str, transposed: &str, sizes: Vec<u32>) -> Benchmark {
    let loops = "XYZ".chars().zip(order.chars()).map(|(name, counter)| format!("-D{name}={counter}"));
    let operands = "AB".chars().zip(transposed.chars()).map(|(name, t)| format!("-DT{name}={}", u8::from(t == 't')));
    Benchmark {
        name: format!("product/{element}-{order}-{transposed}"),
        defines: loops.chain(operands).chain([format!("-DT={element}")]).collect(),
        ..kernel("product", "product", sizes)
    }
}

fn shaped_product(element: &str, scale: Scale) -> Benchmark {
    let mut sizes = SMALL_SQUARES.map(Size::Square).to_vec();
    if scale != Scale::Small {
        sizes.extend(LARGE_SQUARES.map(Size::Square).into_iter().chain(SKINNY.map(Size::Sides)));
    }
    Benchmark {
        name: format!("{SHAPED}/{element}"),
        defines: vec![format!("-DT={element}")],
        sizes,
        ..kernel(SHAPED, "shaped_product", Vec::new())
    }
}
