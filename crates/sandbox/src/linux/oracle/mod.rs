//! The owner's side of an oracle's run: sealed copies go in, and a few bytes come out.

mod confine;
mod tasks;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, Mode, SealFlags, fchmod, fcntl_add_seals, memfd_create};
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use serde::{Deserialize, Serialize};

pub use self::confine::become_oracle_if_asked;
use super::descriptor_path;
use crate::error::{During, Failure};
use crate::{Error, Exit, OracleEnd, OracleLimits, OracleProgram, OracleRun, Step, wire};

const HELPER_NAME: &str = "stockade-oracle";
/// One more than an answer can have.
const KEPT_OUTPUT_BYTES: usize = 3;
const KEPT_DETAIL_BYTES: usize = 4096;

/// Sent to the helper, with a descriptor for each of `numbers` and then the binary, if any.
#[derive(Serialize, Deserialize)]
struct Orders {
    bundled: Option<String>,
    numbers: Vec<i32>,
    limits: OracleLimits,
    landlock_abi_at_most: Option<u32>,
}

/// Killed and collected when dropped. It has no children, so it is all of its group.
struct Helper(Child);

impl Drop for Helper {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Drain {
    pipe: Option<io::PipeReader>,
    kept: Vec<u8>,
    keeps: usize,
    total: u64,
}

impl OracleRun<'_> {
    /// The oracle dies with the calling thread.
    pub fn run(&self) -> Result<OracleEnd, Error> {
        let (mut helper, mut socket, mut drains) = self.start().during(Step::Prepare)?;
        // The helper writes why it failed, or closes its end as the oracle starts.
        let mut failure = Vec::new();
        socket.read_to_end(&mut failure).during(Step::Prepare)?;
        if let Ok(failure) = postcard::from_bytes::<Failure>(&failure) {
            return Err(failure.into());
        }
        let exit = watch(&mut helper, &mut drains, self.deadline).during(Step::Prepare)?;
        let [stdout, stderr, detail] = drains;
        Ok(OracleEnd { exit, stdout: stdout.kept, stderr_bytes: stderr.total, detail: detail.kept })
    }

    fn start(&self) -> io::Result<(Helper, UnixStream, [Drain; 3])> {
        let (socket, helpers_end) = UnixStream::pair()?;
        let helper = Command::new("/proc/self/exe")
            .arg0(HELPER_NAME)
            .env_clear()
            .env("LOCKFILE_PLUGIN_PROTOCOL", self.protocol.to_string())
            .current_dir("/")
            .stdin(OwnedFd::from(helpers_end))
            .spawn()
            .map(Helper)?;

        let mut passed =
            vec![(0, File::open("/dev/null")?.into()), (3, read_only_copy(self.file)?)];
        passed.extend(self.inputs.map(read_only_copy).transpose()?.map(|inputs| (6, inputs)));
        let mut drains = [KEPT_OUTPUT_BYTES, 0, KEPT_DETAIL_BYTES].map(|keeps| Drain {
            pipe: None,
            kept: Vec::new(),
            keeps,
            total: 0,
        });
        for (number, drain) in
            [1, 2].into_iter().chain(self.has_detail.then_some(7)).zip(&mut drains)
        {
            let (reader, writer) = io::pipe()?;
            drain.pipe = Some(reader);
            passed.push((number, writer.into()));
        }
        let (bundled, binary) = match self.program {
            OracleProgram::Bundled(name) => (Some(name.to_owned()), None),
            OracleProgram::Binary(bytes) => (None, Some(executable_copy(bytes)?)),
        };
        let (numbers, descriptors): (Vec<_>, Vec<OwnedFd>) = passed.into_iter().unzip();
        let Self { limits, landlock_abi_at_most, .. } = *self;
        let descriptors: Vec<_> = descriptors.iter().chain(&binary).map(AsFd::as_fd).collect();
        wire::send(
            &socket,
            &Orders { bundled, numbers, limits, landlock_abi_at_most },
            &descriptors,
        )?;
        Ok((helper, socket, drains))
    }
}

fn sealed_copy(bytes: &[u8], flags: MemfdFlags) -> io::Result<File> {
    let flags = flags | MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    // Before Linux 6.3 every such file is executable, and the flags that choose are unknown.
    let older = flags - MemfdFlags::EXEC - MemfdFlags::NOEXEC_SEAL;
    let mut copy =
        File::from(memfd_create("oracle", flags).or_else(|_| memfd_create("oracle", older))?);
    copy.write_all(bytes)?;
    fcntl_add_seals(
        &copy,
        SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL,
    )?;
    Ok(copy)
}

/// Nobody else has the copy open, so its offset, locks and times tell nothing.
fn read_only_copy(bytes: &[u8]) -> io::Result<OwnedFd> {
    Ok(File::open(descriptor_path(&sealed_copy(bytes, MemfdFlags::NOEXEC_SEAL)?))?.into())
}

fn executable_copy(bytes: &[u8]) -> io::Result<OwnedFd> {
    let copy = sealed_copy(bytes, MemfdFlags::EXEC)?;
    // A program that cannot be read cannot be traced or dumped either.
    fchmod(&copy, Mode::from_raw_mode(0o111))?;
    Ok(copy.into())
}

/// Drains the pipes until the oracle has ended. `None` if the deadline comes first.
fn watch(helper: &mut Helper, drains: &mut [Drain], deadline: Instant) -> io::Result<Option<Exit>> {
    let ended = pidfd_open(Pid::from_child(&helper.0), PidfdFlags::empty())?;
    let mut chunk = vec![0; 64 * 1024];
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        let pipes = drains.iter().flat_map(|drain| &drain.pipe);
        let mut awaited: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        if awaited.is_empty() {
            if let Some(status) = helper.0.try_wait()? {
                return Ok(status.code().map(Exit::Code).or(status.signal().map(Exit::Signal)));
            }
            awaited.push(PollFd::new(&ended, PollFlags::IN));
        }
        let _ = poll(&mut awaited, Timespec::try_from(left).ok().as_ref());
        let ready: Vec<_> = awaited.iter().map(|one| !one.revents().is_empty()).collect();
        let open = drains.iter_mut().filter(|drain| drain.pipe.is_some());
        open.zip(ready)
            .filter(|(_, is_ready)| *is_ready)
            .for_each(|(drain, _)| drain.read(&mut chunk));
    }
    Ok(None)
}

impl Drain {
    fn read(&mut self, chunk: &mut [u8]) {
        match self.pipe.as_mut().map(|pipe| pipe.read(chunk)) {
            Some(Ok(length @ 1..)) => {
                self.kept.extend(&chunk[..length.min(self.keeps - self.kept.len())]);
                self.total += length as u64;
            }
            Some(Err(error)) if error.kind() == ErrorKind::Interrupted => {}
            _ => self.pipe = None,
        }
    }
}
