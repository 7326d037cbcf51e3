//! Starts an addon's process.

use std::io::{self, PipeReader, PipeWriter};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;

use stockade_launch::{Denials, Footing, Launch, Report, Traffic};
use stockade_policy::config::Explaining;
use stockade_policy::offer::Surroundings;
use stockade_store::AddonLog;
use tokio::sync::oneshot;

use super::freshness::{Freshness, Watching};
use super::log::Log;
use super::process::{Ended, Process, Started};
use super::remote;
use super::state::Addon;
use super::stderr::Stderr;
use super::transcript::Source;
use crate::failure::StartError;
use crate::wire::{Reader, Writer};

pub(crate) type Starting<'a> = Pin<Box<dyn Future<Output = Result<Started, StartError>> + 'a>>;

/// Unit tests put a launcher of scripted addons here, so that they can run on a paused clock.
pub(crate) trait Launcher {
    fn start<'a>(&'a self, addon: &'a Rc<Addon>) -> Starting<'a>;
}

/// Starts a confined process for a local addon, and a relay task for a remote addon.
pub(crate) struct SystemLauncher;

impl Launcher for SystemLauncher {
    fn start<'a>(&'a self, addon: &'a Rc<Addon>) -> Starting<'a> {
        let shared = &addon.shared;
        let log_file = if shared.is_trial() {
            shared.trial.borrow().log.clone()
        } else {
            Some(shared.user.store.addon_log(addon.name()))
        };
        Box::pin(async move {
            if addon.entry.transport.is_remote() {
                remote::start(addon, log_file).await
            } else {
                start_local(addon, log_file).await
            }
        })
    }
}

/// What the addon's thread hands to the gateway's thread.
struct Spawned {
    stdin: PipeWriter,
    stdout: PipeReader,
    log: Log,
    report: Report,
    denials: Denials,
    traffic: Traffic,
    stderr: Arc<Stderr>,
    footing: Footing,
    surroundings: Surroundings,
    process: Process,
}

/// Hashing the pin, logging standard error and waiting for the exit all block. So each running
/// addon has a thread for them.
async fn start_local(addon: &Addon, log_file: Option<AddonLog>) -> Result<Started, StartError> {
    let shared = &addon.shared;
    let user = Arc::clone(&shared.user);
    let rules = shared.current_rules();
    let entry = Arc::clone(&addon.entry);
    let mode = shared.mode.clone();
    let warn = shared.warn;
    let watching = watching(addon);
    let is_watched = watching.as_ref().is_some_and(|watching| watching.at_launch);
    let (report_start, started) = oneshot::channel();
    std::thread::Builder::new().spawn(move || {
        let name = &entry.name;
        let warn_unconfined =
            || warn(&format!("addon `{name}` runs NOT SANDBOXED: see `stockade doctor`"));
        let mut launch = mode.launch(&user, &rules, &entry);
        if is_watched {
            launch = launch.with_paths_watched();
        }
        if entry.pin_tools {
            launch = launch.with_steady_offer();
        }
        run(launch, log_file, warn_unconfined, report_start);
    })?;

    let spawned = started.await.map_err(io::Error::other)??;
    if shared.is_trial() {
        shared.trial.borrow_mut().denials = spawned.denials.clone();
    }
    Ok(Started {
        input: Writer::of_pipe(spawned.stdin.into())?,
        output: Reader::of_pipe(spawned.stdout.into(), shared.max_message_bytes())?,
        log: spawned.log,
        report: Some(spawned.report),
        freshness: Freshness::new(
            spawned.footing,
            watching.filter(|_| spawned.denials.can_explain()),
        ),
        denials: spawned.denials,
        traffic: spawned.traffic,
        stderr: Some(spawned.stderr),
        surroundings: spawned.surroundings,
        process: spawned.process,
    })
}

/// Returns `None` if the config already says whether the addon's paths are watched.
fn watching(addon: &Addon) -> Option<Watching> {
    let shared = &addon.shared;
    let explaining = shared.rules.borrow().config.explaining(&addon.entry);
    if shared.is_trial() || explaining != Explaining::WithoutWatching {
        return None;
    }
    Some(Watching::now(shared.user.store.watch_marker(addon.name())))
}

/// Spawns the process, and blocks until it has ended. A send fails only if the gateway has stopped
/// waiting, and the dropped [`Process`] then kills the tree.
fn run(
    launch: Launch<'_>,
    log_file: Option<AddonLog>,
    warn_unconfined: impl FnOnce(),
    report_start: oneshot::Sender<Result<Spawned, stockade_launch::Error>>,
) {
    let spawned = launch.check().and_then(|cleared| {
        if cleared.lacks_requested_sandbox() {
            warn_unconfined();
        }
        let surroundings = cleared.surroundings();
        let (running, pipes) = cleared.spawn_piped()?;
        Ok((running, pipes, surroundings))
    });
    let (running, pipes, surroundings) = match spawned {
        Ok(spawned) => spawned,
        Err(error) => {
            let _ = report_start.send(Err(error));
            return;
        }
    };

    let log = Log::new(log_file, running.redactor.clone());
    let stderr = match Stderr::new(pipes.stderr, log.clone()) {
        Ok(stderr) => Arc::new(stderr),
        Err(error) => {
            let _ = report_start.send(Err(stockade_launch::Error::Prepare(error)));
            return;
        }
    };
    let (report_end, ended) = oneshot::channel();
    let _ = report_start.send(Ok(Spawned {
        stdin: pipes.stdin,
        stdout: pipes.stdout,
        log: log.clone(),
        report: running.report.clone(),
        denials: running.denials.clone(),
        traffic: running.traffic.clone(),
        stderr: Arc::clone(&stderr),
        footing: running.footing.clone(),
        surroundings,
        process: Process::of_tree(running.process.kill_handle(), ended),
    }));

    stderr.log_to_end();
    let exit = running.wait().ok();
    if let Some(exit) = exit {
        log.write(Source::Stockade, format!("ended with {exit}").as_bytes());
    }
    let _ = report_end.send(Ended { exit });
}
