//! The owner's side of an oracle's run.

use std::fs::File;
use std::io::{self, Read};
use std::mem;
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::output::Output;
use super::sealed::{executable_copy, read_only_copy};
use super::setup::{PROCESS_NAME, PROTOCOL_VARIABLE, Setup};
use crate::error::{During, Failure};
use crate::{Exit, OracleEnd, OracleLimits, OracleProgram, Step, wire};

// The oracle protocol fixes these descriptor numbers.
const FILE_DESCRIPTOR: RawFd = 3;
const INPUTS_DESCRIPTOR: RawFd = 6;
const DETAIL_DESCRIPTOR: RawFd = 7;

/// One byte more than the longest answer, so that output which is too long can be recognised.
const MAX_STDOUT_BYTES: usize = 3;
const MAX_DETAIL_BYTES: usize = 4096;
/// Room for one sentence.
const MAX_STDERR_BYTES: usize = 256;
const READ_BUFFER_BYTES: usize = 64 * 1024;

/// The process of one oracle. Dropping the value kills and reaps the process. An oracle can have
/// no children, so nothing else needs to be killed.
pub(crate) struct OracleProcess {
    child: Child,
    socket: UnixStream,
    /// The descriptors that [`Self::send_setup`] will send, each with its number in the oracle.
    unsent: Vec<(RawFd, OwnedFd)>,
    stdout: Output,
    stderr: Output,
    detail: Output,
}

impl OracleProcess {
    /// Starts the process, which waits for [`Self::send_setup`].
    pub(crate) fn spawn(protocol: u64) -> io::Result<Self> {
        let (socket, childs_socket) = UnixStream::pair()?;
        let child = Command::new("/proc/self/exe")
            .arg0(PROCESS_NAME)
            .env_clear()
            .env(PROTOCOL_VARIABLE, protocol.to_string())
            .current_dir("/")
            .stdin(OwnedFd::from(childs_socket))
            .spawn()?;
        let mut process = Self {
            child,
            socket,
            unsent: Vec::new(),
            stdout: Output::new(MAX_STDOUT_BYTES),
            stderr: Output::new(MAX_STDERR_BYTES),
            detail: Output::new(MAX_DETAIL_BYTES),
        };
        process.unsent.push((libc::STDIN_FILENO, File::open("/dev/null")?.into()));
        Ok(process)
    }

    pub(crate) fn pass_file(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.unsent.push((FILE_DESCRIPTOR, read_only_copy(bytes)?));
        Ok(())
    }

    pub(crate) fn pass_inputs(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.unsent.push((INPUTS_DESCRIPTOR, read_only_copy(bytes)?));
        Ok(())
    }

    pub(crate) fn capture_stdout_and_stderr(&mut self) -> io::Result<()> {
        self.unsent.push((libc::STDOUT_FILENO, self.stdout.open_pipe()?));
        self.unsent.push((libc::STDERR_FILENO, self.stderr.open_pipe()?));
        Ok(())
    }

    pub(crate) fn capture_detail(&mut self) -> io::Result<()> {
        self.unsent.push((DETAIL_DESCRIPTOR, self.detail.open_pipe()?));
        Ok(())
    }

    /// Sends the program, the limits and the descriptors, and closes the owner's copies of the
    /// descriptors.
    pub(crate) fn send_setup(
        &mut self,
        program: OracleProgram<'_>,
        limits: OracleLimits,
        max_landlock_abi: Option<u32>,
    ) -> io::Result<()> {
        let (descriptor_numbers, mut descriptors): (Vec<_>, Vec<_>) = self.unsent.drain(..).unzip();
        let mut setup = Setup { bundled_name: None, descriptor_numbers, limits, max_landlock_abi };
        match program {
            OracleProgram::Bundled(name) => setup.bundled_name = Some(name.to_owned()),
            OracleProgram::Binary(bytes) => descriptors.push(executable_copy(bytes)?),
        }
        let passed: Vec<_> = descriptors.iter().map(AsFd::as_fd).collect();
        wire::send(&self.socket, &setup, &passed)
    }

    /// Waits until the process closes its socket. A process that could not be confined writes the
    /// failure to the socket first.
    pub(crate) fn wait_until_confined(&mut self) -> Result<(), Failure> {
        let mut message = Vec::new();
        self.socket.read_to_end(&mut message).during(Step::Prepare)?;
        if let Ok(failure) = postcard::from_bytes::<Failure>(&message) {
            return Err(failure);
        }
        Ok(())
    }

    /// Reads the oracle's output until the oracle ends. At the deadline, the oracle is killed.
    pub(crate) fn wait_until_ended(mut self, deadline: Instant) -> io::Result<OracleEnd> {
        let exit = self.wait_for_exit(deadline)?;
        Ok(OracleEnd {
            exit,
            stdout: mem::take(&mut self.stdout.kept),
            stderr: mem::take(&mut self.stderr.kept),
            stderr_bytes: self.stderr.total_bytes,
            detail: mem::take(&mut self.detail.kept),
        })
    }

    /// Returns how the oracle ended, or `None` if the deadline came first.
    fn wait_for_exit(&mut self, deadline: Instant) -> io::Result<Option<Exit>> {
        // This descriptor becomes readable when the process ends.
        let pidfd = pidfd_open(Pid::from_child(&self.child), PidfdFlags::empty())?;
        let mut buffer = vec![0; READ_BUFFER_BYTES];
        while let Some(timeout) = deadline.checked_duration_since(Instant::now()) {
            let mut open_outputs = vec![&mut self.stdout, &mut self.stderr, &mut self.detail];
            open_outputs.retain(|output| output.pipe().is_some());
            if !open_outputs.is_empty() {
                read_ready_outputs(open_outputs, &mut buffer, timeout);
            } else if let Some(status) = self.child.try_wait()? {
                return Ok(exit_of(status));
            } else {
                poll_for(&mut [PollFd::new(&pidfd, PollFlags::IN)], timeout);
            }
        }
        Ok(None)
    }
}

impl Drop for OracleProcess {
    fn drop(&mut self) {
        // The process may have ended, and been reaped, already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Waits until some of the open outputs are readable, and reads once from each readable output.
fn read_ready_outputs(open_outputs: Vec<&mut Output>, buffer: &mut [u8], timeout: Duration) {
    let pipes = open_outputs.iter().filter_map(|output| output.pipe());
    let mut polled: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    poll_for(&mut polled, timeout);
    let events: Vec<_> = polled.iter().map(PollFd::revents).collect();
    for (output, events) in open_outputs.into_iter().zip(events) {
        if !events.is_empty() {
            output.read(buffer);
        }
    }
}

fn poll_for(polled: &mut [PollFd<'_>], timeout: Duration) {
    let timeout = Timespec::try_from(timeout).ok();
    // A poll that is interrupted reports no event, and the caller polls again.
    let _ = poll(polled, timeout.as_ref());
}

fn exit_of(status: ExitStatus) -> Option<Exit> {
    match status.code() {
        Some(code) => Some(Exit::Code(code)),
        None => status.signal().map(Exit::Signal),
    }
}
