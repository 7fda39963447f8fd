//! What each family of cores can do in a cycle. `make measure-core` prints these figures for the core that runs it.

/// Times are in cycles. Triples are for bringing data into the first, the second and the third cache.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Core {
    pub name: &'static str,
    /// Instructions of a loop that start in a cycle: of any kind, and of each.
    pub issue_width: f64,
    pub multiply_ports: f64,
    pub add_ports: f64,
    /// For products and sums together, and for all vector operations together.
    pub float_ports: f64,
    pub vector_ports: f64,
    pub shuffle_ports: f64,
    pub load_ports: f64,
    pub store_ports: f64,
    /// A wider vector passes through a port in parts.
    pub datapath_bytes: usize,
    /// The passes through a multiplier for a vector of 32-bit integers.
    pub int_multiply_passes: f64,

    pub add_latency: f64,
    pub multiply_latency: f64,
    pub multiply_add_latency: f64,
    pub divide_latency: f64,
    /// From a store to a load of the same cell.
    pub forwarding_latency: f64,
    /// About how many instructions after a waiting one can start. A short loop overlaps its next execution so far.
    pub window: f64,

    /// How long a pass holds the divider, for floats and for doubles, and how many bytes it takes.
    pub divide: [f64; 2],
    pub square_root: [f64; 2],
    pub divider_bytes: usize,
    pub int_divide: f64,
    /// A call of a function such as `exp`.
    pub library_call: f64,

    pub cache_bytes: [usize; 3],
    /// Bytes in a cycle, for data that streams.
    pub bandwidth: [f64; 3],
    /// What a jump to a distant address adds to that, where many are under way at once.
    pub missed_load: [f64; 3],
    pub missed_store: [f64; 3],
    /// The further passes through its port for a load, and for a store, that straddles two cache lines.
    pub split_line: [f64; 2],
    /// For a store that both straddles lines and misses the second cache, while other rows are written beside it.
    pub split_miss: f64,
    pub page_walk: f64,
    /// The pages whose translations stay at hand.
    pub translations: f64,
}

/// Measured on Zen 3.
pub const ZEN: Core = Core {
    name: "AMD Zen",
    issue_width: 4.5,
    multiply_ports: 2.0,
    add_ports: 2.0,
    float_ports: 3.0,
    vector_ports: 4.0,
    shuffle_ports: 2.0,
    load_ports: 2.0,
    store_ports: 1.0,
    datapath_bytes: 32,
    int_multiply_passes: 1.0,
    add_latency: 3.0,
    multiply_latency: 3.0,
    multiply_add_latency: 4.0,
    divide_latency: 13.0,
    forwarding_latency: 9.0,
    window: 160.0,
    divide: [3.5, 4.5],
    square_root: [5.0, 8.5],
    divider_bytes: 32,
    int_divide: 6.0,
    library_call: 18.0,
    cache_bytes: [32 << 10, 512 << 10, 16 << 20],
    bandwidth: [32.0, 16.0, 7.0],
    missed_load: [1.0, 6.0, 27.0],
    missed_store: [1.5, 9.0, 41.0],
    split_line: [0.8, 1.4],
    split_miss: 0.0,
    page_walk: 16.0,
    translations: 1200.0,
};

/// Zen 3's figures, with the later cores' window, second cache and datapath.
pub const ZEN_4: Core = Core { name: "AMD Zen 4", window: 200.0, cache_bytes: [32 << 10, 1 << 20, 16 << 20], ..ZEN };
pub const ZEN_5: Core = Core {
    name: "AMD Zen 5",
    issue_width: 6.0,
    datapath_bytes: 64,
    divider_bytes: 64,
    window: 280.0,
    add_latency: 2.0,
    ..ZEN_4
};

/// Ports and latencies are those of LLVM's models of Ice Lake and Sapphire Rapids. Memory is a cautious estimate:
/// the third cache is far from the core, and a store that misses holds up those behind it.
pub const INTEL_SERVER: Core = Core {
    name: "Intel server",
    float_ports: 2.0,
    vector_ports: 3.0,
    shuffle_ports: 1.0,
    datapath_bytes: 64,
    int_multiply_passes: 2.0,
    multiply_latency: 4.0,
    divide_latency: 14.0,
    window: 280.0,
    divide: [3.0, 4.0],
    square_root: [3.0, 6.0],
    divider_bytes: 16,
    cache_bytes: [32 << 10, 1 << 20, 16 << 20],
    bandwidth: [40.0, 9.0, 5.0],
    missed_load: [1.0, 8.0, 30.0],
    missed_store: [8.0, 60.0, 120.0],
    split_line: [1.0, 3.0],
    split_miss: 60.0,
    ..ZEN
};

/// The same core, with a nearer third cache and a smaller second.
pub const INTEL_CLIENT: Core = Core {
    name: "Intel client",
    cache_bytes: [32 << 10, 512 << 10, 8 << 20],
    bandwidth: [32.0, 14.0, 6.0],
    missed_store: [8.0, 24.0, 80.0],
    split_miss: 20.0,
    ..INTEL_SERVER
};

/// Ports and latencies are those of LLVM's model of Neoverse V2. Memory is an estimate.
pub const NEOVERSE: Core = Core {
    name: "Arm Neoverse",
    issue_width: 6.0,
    multiply_ports: 4.0,
    add_ports: 4.0,
    float_ports: 4.0,
    shuffle_ports: 4.0,
    load_ports: 3.0,
    store_ports: 2.0,
    datapath_bytes: 16,
    int_multiply_passes: 2.0,
    add_latency: 2.0,
    divide_latency: 15.0,
    window: 200.0,
    divide: [5.0, 7.0],
    square_root: [4.5, 7.5],
    divider_bytes: 16,
    int_divide: 12.0,
    cache_bytes: [64 << 10, 1 << 20, 16 << 20],
    bandwidth: [32.0, 12.0, 7.0],
    split_line: [1.0, 1.0],
    ..ZEN
};

/// For a core that is not known: narrow vector ports, and small caches.
pub const GENERIC: Core = Core {
    name: "generic",
    issue_width: 4.0,
    datapath_bytes: 32,
    window: 200.0,
    cache_bytes: [32 << 10, 256 << 10, 8 << 20],
    bandwidth: [32.0, 14.0, 6.0],
    missed_store: [4.0, 20.0, 60.0],
    split_miss: 20.0,
    ..INTEL_SERVER
};

/// The cores that code for a CPU of this name in LLVM may run on. Plans are made for the first, and lose on none.
pub fn family(cpu: &str, is_x86: bool) -> Vec<Core> {
    const SERVERS: &str = "skylake-avx512 skx cascadelake cooperlake icelake-server sapphirerapids emeraldrapids \
                           graniterapids diamondrapids";
    const CLIENTS: &str = "haswell broadwell skylake cannonlake icelake-client tigerlake rocketlake alderlake raptorlake \
                           meteorlake arrowlake lunarlake pantherlake novalake wildcatlake core-avx2";
    let is_among = |names: &str| names.split_whitespace().any(|name| cpu.starts_with(name));
    match cpu {
        "znver1" | "znver2" | "znver3" => vec![ZEN],
        "znver4" => vec![ZEN_4],
        _ if cpu.starts_with("znver") => vec![ZEN_5],
        _ if is_among(SERVERS) => vec![INTEL_SERVER],
        _ if is_among(CLIENTS) => vec![INTEL_CLIENT],
        _ if is_among("neoverse-v grace olympus") => vec![NEOVERSE],
        _ if is_among("neoverse") => {
            vec![Core {
                multiply_ports: 2.0,
                add_ports: 2.0,
                float_ports: 2.0,
                vector_ports: 2.0,
                shuffle_ports: 2.0,
                ..NEOVERSE
            }]
        }
        _ if is_x86 => vec![GENERIC, ZEN, INTEL_SERVER],
        _ => vec![GENERIC, NEOVERSE],
    }
}
