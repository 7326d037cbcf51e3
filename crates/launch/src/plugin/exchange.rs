//! Feeds a plugin's command its input and collects its output, within the run's limits.

use std::cell::Cell;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::outcome::Ending;
use crate::{Pipes, Running};

/// How often a run checks whether it has been cancelled.
const POLL_INTERVAL_MS: u16 = 50;
/// A longer gap between two checks means that Stockade was stopped, and is not charged to the run.
const MAX_CHARGED_GAP: Duration = Duration::from_millis(250);
const MAX_STDERR_BYTES: usize = 64 * 1024;
const READ_BUFFER_BYTES: usize = 64 * 1024;

/// What can end a run before its command does.
pub(super) struct Limits<'a> {
    pub(super) stopwatch: Stopwatch,
    pub(super) timeout_ms: u64,
    pub(super) max_stdout_bytes: usize,
    pub(super) cancelled: &'a AtomicBool,
}

/// Counts the time in which Stockade runs. It has to be read every [`POLL_INTERVAL_MS`].
pub(super) struct Stopwatch {
    counted: Cell<Duration>,
    last_read: Cell<Instant>,
}

impl Stopwatch {
    pub(super) fn start() -> Self {
        Self { counted: Cell::default(), last_read: Cell::new(Instant::now()) }
    }

    fn elapsed(&self) -> Duration {
        let now = Instant::now();
        let gap = now - self.last_read.replace(now);
        if gap <= MAX_CHARGED_GAP {
            self.counted.update(|counted| counted + gap);
        }
        self.counted.get()
    }
}

pub(super) struct Output {
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: Vec<u8>,
    /// Why Stockade stopped waiting, or `None` if the command has ended by itself.
    pub(super) interruption: Option<Ending>,
}

/// The command's standard input, and what is still to be written to it.
struct Feeder<'a> {
    /// `None` once the pipe is closed.
    pipe: Option<PipeWriter>,
    unwritten: &'a [u8],
}

/// One of the command's outputs, and what has been read from it.
struct Collector {
    /// `None` once the pipe is closed.
    pipe: Option<PipeReader>,
    collected: Vec<u8>,
}

/// Blocks until the command has ended or a limit is reached.
pub(super) fn exchange(
    running: &Running,
    pipes: Pipes,
    input: &[u8],
    limits: &Limits<'_>,
) -> io::Result<Output> {
    let mut output = transfer(pipes, input, limits)?;
    // The command may have closed its outputs and carried on.
    while output.interruption.is_none() && !running.process.has_ended_within(POLL_INTERVAL_MS) {
        output.interruption = limits.interruption();
    }
    Ok(output)
}

/// Writes and reads by turns, so that a full pipe cannot leave both sides waiting for each other.
/// Returns when both outputs have closed or a limit is reached.
fn transfer(pipes: Pipes, input: &[u8], limits: &Limits<'_>) -> io::Result<Output> {
    for pipe in [pipes.stdin.as_fd(), pipes.stdout.as_fd(), pipes.stderr.as_fd()] {
        set_nonblocking(pipe)?;
    }
    let mut stdin = Feeder { pipe: Some(pipes.stdin), unwritten: input };
    let mut stdout = Collector { pipe: Some(pipes.stdout), collected: Vec::new() };
    let mut stderr = Collector { pipe: Some(pipes.stderr), collected: Vec::new() };
    let mut buffer = vec![0; READ_BUFFER_BYTES];
    let interruption = loop {
        stdin.write_some();
        stdout.read_some(&mut buffer);
        stderr.read_some(&mut buffer);
        stderr.collected.truncate(MAX_STDERR_BYTES);
        if stdout.collected.len() > limits.max_stdout_bytes {
            stdout.collected = Vec::new();
            break Some(Ending::TooMuchOutput { limit: limits.max_stdout_bytes });
        }
        if stdout.pipe.is_none() && stderr.pipe.is_none() {
            break None;
        }
        if let Some(ending) = limits.interruption() {
            break Some(ending);
        }
        wait_until_ready(&stdin, [&stdout, &stderr], limits);
    };
    Ok(Output { stdout: stdout.collected, stderr: stderr.collected, interruption })
}

fn set_nonblocking(pipe: impl AsFd) -> io::Result<()> {
    Ok(rustix::io::ioctl_fionbio(pipe, true)?)
}

/// Waits until a pipe is ready, or until it is time to check the limits again.
fn wait_until_ready(stdin: &Feeder<'_>, outputs: [&Collector; 2], limits: &Limits<'_>) {
    let mut awaited = Vec::new();
    for pipe in outputs.iter().filter_map(|output| output.pipe.as_ref()) {
        awaited.push(PollFd::new(pipe, PollFlags::IN));
    }
    if let Some(pipe) = &stdin.pipe {
        awaited.push(PollFd::new(pipe, PollFlags::OUT));
    }
    let wait = limits.time_left().min(Duration::from_millis(POLL_INTERVAL_MS.into()));
    // A poll that a signal interrupts only makes the caller try the pipes sooner.
    let _ = poll(&mut awaited, Some(&Timespec { tv_sec: 0, tv_nsec: wait.subsec_nanos().into() }));
}

impl Limits<'_> {
    fn time_left(&self) -> Duration {
        Duration::from_millis(self.timeout_ms).saturating_sub(self.stopwatch.elapsed())
    }

    fn interruption(&self) -> Option<Ending> {
        if self.time_left().is_zero() {
            Some(Ending::TimedOut { timeout_ms: self.timeout_ms })
        } else if self.cancelled.load(Ordering::Relaxed) {
            Some(Ending::Cancelled)
        } else {
            None
        }
    }
}

impl Feeder<'_> {
    fn write_some(&mut self) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.write(self.unwritten) {
            Ok(written) if written < self.unwritten.len() => {
                self.unwritten = &self.unwritten[written..];
            }
            Err(error) if is_temporary(&error) => {}
            // Either all is written, or the command has closed its input, which it is free to do.
            Ok(_) | Err(_) => self.pipe = None,
        }
    }
}

impl Collector {
    fn read_some(&mut self, buffer: &mut [u8]) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.read(buffer) {
            Err(error) if is_temporary(&error) => {}
            Ok(0) | Err(_) => self.pipe = None,
            Ok(length) => self.collected.extend_from_slice(&buffer[..length]),
        }
    }
}

fn is_temporary(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
