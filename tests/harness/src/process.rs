//! Child processes, limited and measured in processor time, so that a busy machine changes no verdict.

use anyhow::{Context, Result, bail};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};

pub struct Finished {
    pub command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// User and system time, that of the process's own children included.
    pub seconds: f64,
    pub peak_megabytes: u64,
}

impl Finished {
    /// An error that holds the command and its messages, unless it exited with 0.
    pub fn success(self) -> Result<Self> {
        if !self.status.success() {
            bail!("{} ended with {}\n{}", self.command, self.status, self.stderr);
        }
        Ok(self)
    }
}

/// Runs a command to its end. The system kills it after `limit` seconds of processor time.
pub fn run(command: &mut Command, limit: u64) -> Result<Finished> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    // SAFETY: between fork and exec the closure only calls setrlimit, which takes no lock and allocates nothing.
    unsafe { command.pre_exec(move || set_limits(limit)) };
    let child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let (status, usage) = wait(child)?;
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Finished {
        command: format!("{command:?}"),
        status,
        stdout: text(stdout)?,
        stderr: text(stderr)?,
        seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_megabytes: usage.ru_maxrss as u64 / 1024,
    })
}

fn set_limits(seconds: u64) -> io::Result<()> {
    for (resource, limit) in [(libc::RLIMIT_CPU, seconds), (libc::RLIMIT_CORE, 0)] {
        // SAFETY: the pointer is to a live rlimit.
        if unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) } != 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

fn wait(child: Child) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: rusage holds only integers, for which zero is a value.
    let mut usage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals, and nothing else waits for this child.
    if unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage))
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
