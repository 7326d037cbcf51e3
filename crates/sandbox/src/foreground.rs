//! Runs a program on behalf of a command in a terminal.

use std::io;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, getpid, kill_process};

use crate::lifeline::FORWARDED_SIGNALS;
use crate::platform::keeper;
use crate::platform::signals::SignalQueue;
use crate::{Channel, Descriptors, Error, Exit, Process, Spec, Support};

/// Runs a program to its end. The program is in a separate session, where the terminal's signals
/// do not reach, so this function forwards the signals that the calling process receives.
///
/// `serve_channel` is called only if the launch has a channel, and may start a thread. It is told
/// what the launch got.
pub fn run_in_foreground(
    spec: &Spec,
    descriptors: Descriptors<'_>,
    serve_channel: impl FnOnce(Channel, Support) -> io::Result<()>,
) -> Result<Exit, Error> {
    let signals = SignalQueue::open(&FORWARDED_SIGNALS).map_err(Error::StartKeeper)?;
    let mut process = Process::start(keeper::fork_or_spawn, spec, descriptors)?;
    start_serving(&mut process, serve_channel).map_err(Error::StartKeeper)?;
    loop {
        let mut polled = [
            PollFd::from_borrowed_fd(process.lifeline(), PollFlags::IN),
            PollFd::new(&signals, PollFlags::IN),
        ];
        let has_ended = poll(&mut polled, None).is_ok() && !polled[0].revents().is_empty();
        if has_ended {
            return process.wait();
        }
        match signals.next() {
            Some(Signal::TSTP) => suspend_together(&process),
            Some(signal) => process.signal(signal),
            None => {}
        }
    }
}

/// Consumes `serve_channel` even without a channel, so that the closure's captures are not held
/// for as long as the program runs.
fn start_serving(
    process: &mut Process,
    serve_channel: impl FnOnce(Channel, Support) -> io::Result<()>,
) -> io::Result<()> {
    match process.take_channel() {
        Some(channel) => serve_channel(channel, process.support()),
        None => Ok(()),
    }
}

/// Stops the program and then this process. When the shell continues this process, the program
/// is continued too.
fn suspend_together(process: &Process) {
    process.signal(Signal::STOP);
    let _ = kill_process(getpid(), Signal::STOP);
    process.signal(Signal::CONT);
}
