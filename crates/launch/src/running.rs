//! A launch that passed its checks, and the process that it becomes.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::thread::JoinHandle;

use stockade_egress::Egress;
use stockade_redact::Redactor;
use stockade_sandbox::{
    Channel, Confinement, ControlReport, Descriptors, Exit, Process, Report, Scratch, Spec,
};
use stockade_store::AddonLog;

use crate::denials::Explainer;
use crate::{Denials, Error};

/// Proof that a launch is allowed. Only [`crate::Launch::check`] makes one.
pub struct Cleared {
    pub(crate) spec: Spec,
    /// Set even where the kernel cannot enforce it and the policy lets that pass.
    pub(crate) wanted: Option<Confinement>,
    pub(crate) executable: Option<File>,
    pub(crate) scratch: Vec<Scratch>,
    pub(crate) own_controls: Vec<ControlReport>,
    pub(crate) redactor: Redactor,
    pub(crate) keeper_service: Option<KeeperService>,
}

/// What serves a keeper that relays or observes.
pub(crate) struct KeeperService {
    pub(crate) egress: Egress,
    pub(crate) explainer: Explainer,
    pub(crate) log: Option<AddonLog>,
}

impl KeeperService {
    fn start(
        self,
        channel: Channel,
        denials: &Denials,
        redactor: &Redactor,
    ) -> io::Result<JoinHandle<()>> {
        self.egress.attend(channel, denials.recorder(self.explainer, redactor.clone(), self.log))
    }
}

/// Dropping it ends the whole tree.
pub struct Running {
    pub process: Process,
    pub report: Report,
    /// Knows the secrets that this process was given.
    pub redactor: Redactor,
    pub denials: Denials,
    _scratch: Vec<Scratch>,
}

pub struct Pipes {
    pub stdin: PipeWriter,
    pub stdout: PipeReader,
    pub stderr: PipeReader,
}

impl Cleared {
    /// Whether it asked for confinement, and will run without.
    pub fn lacks_requested_sandbox(&self) -> bool {
        self.wanted.is_some() && self.spec.confinement.is_none()
    }

    pub fn spawn(self, stdio: [BorrowedFd<'_>; 3]) -> Result<Running, Error> {
        let executable = self.executable.as_ref().map(AsFd::as_fd);
        let mut process = stockade_sandbox::spawn(&self.spec, Descriptors { stdio, executable })?;
        let denials = Denials::default();
        if let Some((keeper_service, channel)) = self.keeper_service.zip(process.take_channel()) {
            keeper_service.start(channel, &denials, &self.redactor).map_err(Error::Prepare)?;
        }
        let mut report = Report::new(self.wanted.as_ref(), process.support());
        report.controls.extend(self.own_controls);
        Ok(Running { process, report, redactor: self.redactor, denials, _scratch: self.scratch })
    }

    /// Runs it to its end on this process's own standard streams.
    pub fn run_in_foreground(self, denials: &Denials) -> Result<Exit, Error> {
        let stdio = [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()];
        let (executable, mut thread) = (self.executable.as_ref().map(AsFd::as_fd), None);
        let attend = |channel| {
            let started =
                self.keeper_service.map(|own| own.start(channel, denials, &self.redactor));
            started.transpose().map(|started| thread = started)
        };
        let exit = stockade_sandbox::run_in_foreground(
            &self.spec,
            Descriptors { stdio, executable },
            attend,
        )?;
        // The relay may still hold its last bytes.
        thread.map(JoinHandle::join);
        Ok(exit)
    }

    pub fn spawn_piped(self) -> Result<(Running, Pipes), Error> {
        let pipe = || io::pipe().map_err(Error::Prepare);
        let ((input, stdin), (stdout, output), (stderr, errors)) = (pipe()?, pipe()?, pipe()?);
        let running = self.spawn([input.as_fd(), output.as_fd(), errors.as_fd()])?;
        Ok((running, Pipes { stdin, stdout, stderr }))
    }
}

impl Running {
    pub fn wait(self) -> Result<Exit, Error> {
        Ok(self.process.wait()?)
    }
}
