//! The keeper's side of a launch: forks the child, and waits until the child is the program.

use std::io::ErrorKind;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::program::{self, ChildMessage, Sandbox};
use super::supervisor::Listener;
use crate::error::{Cause, During, Failure, Step};
use crate::syscall::checked;
use crate::{Backend, Spec, Support, wire};

/// A child that has executed the program.
pub(super) struct Child {
    pub(super) pid: Pid,
    pub(super) support: Support,
    pub(super) listener: Option<Listener>,
    /// The files whose Landlock rules work only while some process holds them open.
    pub(super) held_open: Vec<OwnedFd>,
}

pub(super) fn start(
    spec: &Spec,
    sandbox: Option<Sandbox<'_>>,
    descriptors: Vec<OwnedFd>,
) -> Result<Child, Failure> {
    let support = match &sandbox {
        Some(sandbox) => sandbox.duties.support,
        None => Support::NONE,
    };
    let (socket, childs_socket) = UnixStream::pair().during(Step::Prepare)?;
    // SAFETY: the keeper has one thread, so no lock is held and the child may run any code.
    let forked = checked(unsafe { libc::fork() }).during(Step::Prepare)?;
    let Some(pid) = Pid::from_raw(forked as i32) else {
        program::become_program(spec, sandbox, &descriptors, &childs_socket)
    };
    drop(childs_socket);

    if support.backend == Backend::Bubblewrap {
        // The process inside `bwrap` is a new execution, and needs the spec again. The send fails
        // if `bwrap` has ended, which `wait_until_executed` reports.
        let passed: Vec<_> = descriptors.iter().map(AsFd::as_fd).collect();
        let _ = wire::send(&socket, spec, &passed);
    }
    drop(descriptors);

    let mut child = Child { pid, support, listener: None, held_open: Vec::new() };
    if let Err(failure) = child.wait_until_executed(&socket) {
        // The child may have exited already.
        let _ = kill_process(pid, Signal::KILL);
        let _ = waitpid(Some(pid), WaitOptions::empty());
        return Err(failure);
    }
    child.support.listener = child.listener.is_some();
    Ok(child)
}

impl Child {
    /// Reads the child's messages until the child reports a failure, or `execve` closes the socket.
    fn wait_until_executed(&mut self, socket: &UnixStream) -> Result<(), Failure> {
        let uses_bubblewrap = self.support.backend == Backend::Bubblewrap;
        loop {
            match wire::receive(socket) {
                Ok((ChildMessage::Forked(pid), _)) => {
                    self.pid = Pid::from_raw(pid).unwrap_or(self.pid);
                }
                Ok((ChildMessage::Confined, descriptors)) => {
                    let mut descriptors = descriptors.into_iter();
                    self.held_open.extend(descriptors.next());
                    self.listener = descriptors.next().map(Listener::new);
                    if let Some(listener) = &mut self.listener {
                        listener.allow_first_execve(socket.as_fd());
                    }
                }
                Ok((ChildMessage::Failed(failure), _)) => return Err(failure),
                // The socket closed before the process inside `bwrap` was confined.
                Err(_) if uses_bubblewrap && self.held_open.is_empty() => {
                    return Err(Failure::new(Step::Bubblewrap, Cause::BubblewrapFailed));
                }
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
                Err(error) => return Err(Failure::new(Step::Prepare, error)),
            }
        }
    }
}
