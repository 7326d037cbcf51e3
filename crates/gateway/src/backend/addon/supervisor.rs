//! The task that takes one addon through its states: it starts a process when one is needed,
//! serves it, and ends it.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use stockade_launch::FailureKind;
use stockade_mcp::revision::Era;
use stockade_policy::offer::Offer;
use tokio::time::{Instant, timeout_at};

use super::connection::Connection;
use super::fetch::fetch_offer;
use super::handshake::{GreetingError, greet};
use super::launcher::Launcher;
use super::lifecycle::{Event, State, Stop};
use super::link::Link;
use super::process::{Process, Started};
use super::state::Addon;
use super::traffic::Recording;
use super::transcript::Source;
use super::upkeep::StopReason;
use super::{apps, inbound, roots, saved_offer, upkeep};
use crate::call::Call;
use crate::clock::{sleep, timeout};
use crate::failure::{AddonFailure, Crash, CrashCause};
use crate::records::{self, Subject};
use crate::wire::{Reader, Writer};

/// How long a process that has closed its input gets to close its output too.
const OUTPUT_GRACE_PERIOD: Duration = Duration::from_secs(1);

/// Why a connection is over.
enum Disconnect {
    Idle,
    Stale,
    Retired,
    /// The process has closed its input or its output.
    Closed,
    /// The process hung or exited when it was probed, or is not approved as it was greeted.
    BadProbe,
    Failed(CrashCause),
}

/// What the supervisor does while there is no process.
enum Step {
    Start,
    Wait,
    BackOff { until: Instant },
    Finish,
}

/// Returns once the addon is retired and its process has ended.
pub(crate) async fn supervise(addon: Rc<Addon>, launcher: Rc<dyn Launcher>) {
    // An era that a process of this addon has done badly in.
    let mut avoided = None;
    loop {
        match next_step(&addon) {
            // Boxed, so that an addon that is not running holds no memory for a process.
            Step::Start => Box::pin(run_process(&addon, &*launcher, &mut avoided)).await,
            Step::Wait => addon.changed.notified().await,
            Step::BackOff { until } => {
                if timeout_at(until, addon.changed.notified()).await.is_err() {
                    addon.on(Event::BackoffEnded);
                }
            }
            Step::Finish => return,
        }
    }
}

fn next_step(addon: &Addon) -> Step {
    match *addon.state() {
        State::Stopped if addon.is_needed() && addon.may_start() => Step::Start,
        State::BackingOff { until, .. } => Step::BackOff { until },
        State::Retired => Step::Finish,
        _ => Step::Wait,
    }
}

/// Takes the addon from `Stopped`, through one process, to `Stopped`, `BackingOff` or `Retired`.
async fn run_process(addon: &Rc<Addon>, launcher: &dyn Launcher, avoided: &mut Option<Era>) {
    addon.on(Event::Start);
    let began = Instant::now();
    let Started {
        input,
        mut output,
        log,
        report,
        denials,
        traffic,
        stderr,
        freshness,
        surroundings,
        process,
    } = match launcher.start(addon).await {
        Ok(started) => started,
        Err(error) => {
            addon.on(Event::Disconnected);
            let calls = addon.calls.borrow_mut().take_all();
            return crashed(addon, calls, CrashCause::NotStarted(error).into());
        }
    };
    addon.keeper_pid.set(process.keeper_pid());
    addon.shared.records.event(
        addon.identity(),
        &records::Event::Launch {
            extension: Subject::addon(addon.name()),
            version: &addon.entry.version,
            enforcement: report.as_ref(),
            hosts_seen: Some(traffic.hosts_seen),
        },
    );

    let connection = Connection::new(addon, log, denials, stderr, freshness, surroundings);
    let _recording = Recording::start(&connection, traffic);
    let disconnect = serve(&connection, &mut output, input, *avoided).await;
    if matches!(disconnect, Disconnect::BadProbe) {
        *avoided = connection.probed_era.get().or(*avoided);
    }
    // The output stays open until the process has ended, so that a last write does not kill it.
    end_process(&connection, process, disconnect, began).await;
    addon.keeper_pid.set(None);
    drop(output);
}

/// Reads, writes and keeps the connection up, until one of those ends. The input is then closed.
async fn serve(
    connection: &Connection,
    output: &mut Reader,
    input: Writer,
    avoided: Option<Era>,
) -> Disconnect {
    let write_all = async {
        input.drain(&connection.channel.outbox).await;
        sleep(OUTPUT_GRACE_PERIOD).await;
    };
    let disconnect = tokio::select! {
        biased;
        () = inbound::read_all(connection, output) => Disconnect::Closed,
        () = write_all => Disconnect::Closed,
        () = wait_until_retiring(&connection.addon) => Disconnect::Retired,
        disconnect = start_and_keep_up(connection, avoided) => disconnect,
    };
    match disconnect {
        Disconnect::Closed
            if connection.is_probing.get() || connection.probed_era.get().is_some() =>
        {
            Disconnect::BadProbe
        }
        other => other,
    }
}

async fn wait_until_retiring(addon: &Addon) {
    while !matches!(*addon.state(), State::Retiring(_)) {
        addon.changed.notified().await;
    }
}

async fn start_and_keep_up(connection: &Connection, avoided: Option<Era>) -> Disconnect {
    let addon = &connection.addon;
    let greeting = match timeout(addon.timeouts().start, greet(connection, avoided)).await {
        Ok(Ok(greeting)) => greeting,
        Ok(Err(GreetingError::ProbeTimedOut)) => return Disconnect::BadProbe,
        Ok(Err(GreetingError::Failed(error))) => {
            return Disconnect::Failed(CrashCause::NotStarted(error.into()));
        }
        Err(_) => return Disconnect::Failed(start_timed_out(addon)),
    };

    let capabilities = greeting.capabilities.clone();
    let link = Link::new(&connection.channel, &connection.freshness, greeting.era(), capabilities);
    let link = Rc::new(link);
    // The subscription comes before the listing, so that no change falls between the two.
    link.subscribe(&addon.subscribed.borrow());
    if let Err(disconnect) = check_offer(connection, &greeting, avoided).await {
        return disconnect;
    }

    roots::wait_for_first_question(addon, &link).await;

    addon.on(Event::Ready(Rc::clone(&link)));
    addon.update_log_level();
    addon.last_used.set(Instant::now());

    match upkeep::run(connection, &link, &greeting).await {
        StopReason::Idle => {
            addon.was_used.set(false);
            Disconnect::Idle
        }
        StopReason::Stale => Disconnect::Stale,
        StopReason::Hung => Disconnect::Failed(CrashCause::Hung),
    }
}

/// Asks what the process offers now, before it is sent any call. If it does not say, the addon's
/// saved offer stands, provided that it is of the same era.
async fn check_offer(
    connection: &Connection,
    greeting: &Offer,
    avoided: Option<Era>,
) -> Result<(), Disconnect> {
    let addon = &connection.addon;
    let cause = match fetch_offer(connection, greeting).await {
        Ok(offer) if apps::needs_another_start(connection, &offer) => {
            return Err(Disconnect::BadProbe);
        }
        Ok(offer) => {
            if avoided.is_none()
                && saved_offer::is_worse_than_approved_era(&addon.shared, &addon.entry, &offer)
            {
                connection.probed_era.set(Some(offer.era()));
                return Err(Disconnect::BadProbe);
            }
            addon.accept_offer(offer);
            return Ok(());
        }
        Err(error) => CrashCause::NotStarted(error.into()),
    };
    match addon.served() {
        Some(saved) if saved.era == greeting.era() => Ok(()),
        _ => Err(Disconnect::Failed(cause)),
    }
}

fn start_timed_out(addon: &Addon) -> CrashCause {
    CrashCause::StartTimedOut { seconds: addon.timeouts().start.as_secs() }
}

async fn end_process(
    connection: &Connection,
    process: Process,
    disconnect: Disconnect,
    began: Instant,
) {
    let addon = &connection.addon;
    connection.questions.abort(None);
    let was_running = addon.link().is_some();
    addon.on(Event::Disconnected);
    // Calls that come from now on are for the next process. After a bad probe, so are the rest.
    let calls = match disconnect {
        Disconnect::BadProbe => Vec::new(),
        // A running process was never meant to get the calls that wait for its successor.
        _ if was_running => {
            let sent = addon.calls.borrow_mut().take_sent(|_| true);
            sent.into_iter().map(|(_, call)| call).collect()
        }
        _ => addon.calls.borrow_mut().take_all(),
    };

    let how = match (&*addon.state(), &disconnect) {
        (State::Retiring(how), _) => *how,
        (_, Disconnect::Failed(_) | Disconnect::BadProbe) => Stop::AtOnce,
        _ => Stop::Gently,
    };
    let ended = process.stop(how).await;

    let cause = match disconnect {
        Disconnect::Idle | Disconnect::Stale | Disconnect::Retired | Disconnect::BadProbe => {
            return addon.on(Event::Exited);
        }
        Disconnect::Closed if was_running => CrashCause::Exited(ended.exit),
        Disconnect::Closed => CrashCause::ExitedWhileStarting(ended.exit),
        Disconnect::Failed(cause) => {
            connection.log.write(Source::Stockade, cause.to_string().as_bytes());
            cause
        }
    };
    let oldest_call = calls.iter().map(Call::started).min().filter(|_| was_running);
    let since = oldest_call.unwrap_or(began);
    let kind = if was_running { FailureKind::Crash } else { FailureKind::Start };
    let denial_note = connection.denial_note(kind, calls.last(), since);
    let last_output = connection.log.transcript().last_output(since.into_std());
    crashed(addon, calls, Crash { cause, last_output, denial_note });
}

fn crashed(addon: &Addon, calls: Vec<Call>, crash: Crash) {
    if crash.is_passing() {
        addon.forget_crashes();
    }
    let crash = Arc::new(crash);
    let failure = AddonFailure::Crashed(Arc::clone(&crash));
    addon.fail(calls, &failure.clone().into());
    addon.on(Event::Crashed(crash));
    addon.fail_listing(failure);
    addon.give_up_on_resources();
}
