//! `TESSEL_LOG`: the phases and their times, on standard error.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::prelude::*;

/// The variable holds a level, such as `info`, or a list such as `info,tessel_poly=trace`.
pub fn start() {
    let Some(request) = std::env::var("TESSEL_LOG").ok().filter(|request| !request.is_empty()) else { return };
    let request = if request == "1" { "info" } else { &request };
    let is_level = |part: &str| part.contains('=') || part.parse::<tracing::level_filters::LevelFilter>().is_ok();
    let Some(targets) = request.parse::<Targets>().ok().filter(|_| request.split(',').all(is_level)) else {
        eprintln!("tessel: TESSEL_LOG is '{request}', but should be off, error, warn, info, debug or trace");
        return;
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_timer(Uptime::default())
        .with_target(false)
        .with_span_events(FmtSpan::CLOSE);
    let _ = tracing_subscriber::registry().with(lines).with(targets).try_init();
}
