//! An addon's process. Hashing its pin, logging its errors and waiting for it all block, so each
//! running addon has a thread for that.

use std::io::{PipeReader, PipeWriter};
use std::sync::Arc;
use std::time::Duration;

use stockade_diagnostics::{explain, text};
use stockade_launch::{Denials, Exit, KillHandle, Pipes, Report};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::timeout;

use super::log::Log;
use super::{Addon, Stop};

/// How long a process gets after its input closes, and again after SIGTERM.
const GRACE: Duration = Duration::from_millis(500);

pub(super) struct Started {
    pub(super) stdin: PipeWriter,
    pub(super) stdout: PipeReader,
    pub(super) log: Log,
    /// `None` for a remote addon.
    pub(super) report: Option<Report>,
    pub(super) denials: Denials,
    pub(super) process: Process,
}

pub(super) struct Process {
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
    last_errors: Vec<String>,
}

pub(super) async fn start(addon: &Addon) -> Result<Started, String> {
    let shared = &addon.shared;
    let (user, rules) = (Arc::clone(&shared.user), Arc::clone(&shared.rules.borrow()));
    let (server, standing, warn) =
        (Arc::clone(&addon.server), shared.standing.clone(), shared.warn);
    let file = shared.keeps_records.then(|| user.store.addon_log(&server.name));
    let (tell_started, started) = oneshot::channel();

    let attend = move || {
        let launched =
            crate::shared::launch(&user, &rules, &server, &standing).check().and_then(|cleared| {
                if cleared.lacks_requested_sandbox() {
                    warn(&format!(
                        "addon `{}` runs NOT SANDBOXED: see `stockade doctor`",
                        server.name
                    ));
                }
                cleared.spawn_piped()
            });
        let (running, Pipes { stdin, stdout, stderr }) = match launched {
            Ok(launched) => launched,
            Err(error) => return drop(tell_started.send(Err(explain(&error)))),
        };
        let log = Log { file, redactor: running.redactor.clone() };
        let (tell_ended, ended) = oneshot::channel();
        let process = Process { handle: Handle::Tree(running.process.kill_handle()), ended };
        let (report, denials) = (Some(running.report.clone()), running.denials.clone());
        let _ = tell_started.send(Ok(Started {
            stdin,
            stdout,
            log: log.clone(),
            report,
            denials,
            process,
        }));

        let last_errors = log.drain(stderr);
        let exit = running.wait().ok();
        if let Some(exit) = exit {
            log.write("stockade", format!("ended with {exit}").as_bytes());
        }
        let _ = tell_ended.send(Ended { exit, last_errors });
    };
    std::thread::Builder::new().spawn(attend).map_err(|error| error.to_string())?;
    started.await.map_err(|error| error.to_string())?
}

impl Process {
    pub(super) fn of_task(task: AbortHandle, ended: oneshot::Receiver<Ended>) -> Self {
        Self { handle: Handle::Task(task), ended }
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

    /// Ends the whole tree. For a gentle stop, close its input first.
    pub(super) async fn stop(mut self, how: Stop) -> Ended {
        if how == Stop::Gently {
            for escalate in [Self::terminate, Self::kill] {
                if let Ok(ended) = timeout(GRACE, &mut self.ended).await {
                    return ended.unwrap_or_default();
                }
                escalate(&self);
            }
        }
        self.kill();
        (&mut self.ended).await.unwrap_or_default()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Ended {
    /// Its last words, to follow a sentence about its failure.
    pub(super) fn last_words(&self) -> String {
        let lines = self.last_errors.iter().map(|line| format!("\n  {}", text::shorten(line, 300)));
        match lines.collect::<String>() {
            none if none.is_empty() => none,
            lines => format!(". Its last output:{lines}"),
        }
    }
}
