//! An addon's process, or the task that stands for a remote addon's.

use std::sync::Arc;
use std::time::Duration;

use stockade_launch::{Denials, Exit, KillHandle, Report, Traffic};
use stockade_policy::offer::Surroundings;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use super::freshness::Freshness;
use super::lifecycle::Stop;
use super::log::Log;
use super::stderr::Stderr;
use crate::clock::timeout;
use crate::wire::{Reader, Writer};

/// How long a process gets after its input closes, and again after SIGTERM.
const GRACE_PERIOD: Duration = Duration::from_millis(500);

/// A process that has just been started.
pub(crate) struct Started {
    pub(crate) input: Writer,
    pub(crate) output: Reader,
    pub(crate) log: Log,
    /// What the sandbox enforces. `None` for a remote addon.
    pub(crate) report: Option<Report>,
    pub(crate) denials: Denials,
    pub(crate) traffic: Traffic,
    /// `None` for a remote addon.
    pub(crate) stderr: Option<Arc<Stderr>>,
    pub(crate) freshness: Freshness,
    /// The launch's folders. A remote addon has none.
    pub(crate) surroundings: Surroundings,
    pub(crate) process: Process,
}

/// Dropping this kills the process.
pub(crate) struct Process {
    handle: Handle,
    ended: oneshot::Receiver<Ended>,
}

enum Handle {
    Tree(KillHandle),
    Task(AbortHandle),
}

#[derive(Default)]
pub(super) struct Ended {
    pub(super) exit: Option<Exit>,
}

impl Process {
    pub(super) fn of_tree(tree: KillHandle, ended: oneshot::Receiver<Ended>) -> Self {
        Self { handle: Handle::Tree(tree), ended }
    }

    pub(crate) fn spawn_task(work: impl Future<Output = ()> + 'static) -> Self {
        let (report_end, ended) = oneshot::channel();
        let task = tokio::task::spawn_local(async move {
            work.await;
            let _ = report_end.send(Ended::default());
        });
        Self { handle: Handle::Task(task.abort_handle()), ended }
    }

    /// `None` for a remote addon.
    pub(super) fn keeper_pid(&self) -> Option<u32> {
        match &self.handle {
            Handle::Tree(tree) => Some(tree.keeper_pid()),
            Handle::Task(_) => None,
        }
    }

    /// Ends the whole tree. For a gentle stop, close the process's input first.
    pub(super) async fn stop(mut self, how: Stop) -> Ended {
        if how == Stop::Gently {
            if let Some(ended) = self.wait_briefly().await {
                return ended;
            }
            self.terminate();
            if let Some(ended) = self.wait_briefly().await {
                return ended;
            }
        }
        self.kill();
        (&mut self.ended).await.unwrap_or_default()
    }

    async fn wait_briefly(&mut self) -> Option<Ended> {
        Some(timeout(GRACE_PERIOD, &mut self.ended).await.ok()?.unwrap_or_default())
    }

    fn terminate(&self) {
        match &self.handle {
            Handle::Tree(tree) => tree.terminate(),
            Handle::Task(task) => task.abort(),
        }
    }

    fn kill(&self) {
        match &self.handle {
            Handle::Tree(tree) => tree.kill(),
            Handle::Task(task) => task.abort(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
