//! What goes on beside the calls while an addon runs: timeouts, liveness and fresh lists.

use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use serde_json::json;
use stockade_launch::{FailureKind, RENEW_AFTER};
use stockade_mcp::revision::Era;
use stockade_policy::offer::Offer;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout_at};

use super::connection::Connection;
use super::fetch::fetch_offer;
use super::link::Link;
use super::resources;
use super::state::Addon;
use super::transcript::Source;
use crate::clock::{self, Step, timeout};
use crate::failure::AddonFailure;

/// How long an addon that let a call time out has to show that it is alive.
const PING_TIMEOUT: Duration = Duration::from_secs(10);
/// A process that was started only to be listed is kept this long, in case a call follows.
const UNUSED_IDLE_TIME: Duration = Duration::from_secs(5);
/// Spaces out the listings of an addon that keeps announcing changes.
const RELIST_PAUSE: Duration = Duration::from_millis(100);
/// How long after a modern addon has ended its notifications they are asked for again.
const RELISTEN_PAUSE: Duration = Duration::from_secs(2);

/// Why a running process should be ended.
pub(super) enum StopReason {
    Idle,
    /// A new process is to take the calls that wait.
    Stale,
    Hung,
}

/// `greeting` is the offer that the handshake returned.
pub(super) async fn run(connection: &Connection, link: &Link, greeting: &Offer) -> StopReason {
    let call_timed_out = Notify::new();
    tokio::select! {
        biased;
        never = release_held_calls(connection, link) => match never {},
        () = expire_calls_until_idle(connection, &call_timed_out) => StopReason::Idle,
        () = wait_until_replaceable(connection, link) => StopReason::Stale,
        () = wait_until_hung(connection, link.era, &call_timed_out) => StopReason::Hung,
        never = follow_lists(connection, greeting) => match never {},
        never = keep_listening(connection, link) => match never {},
        never = resources::keep_current(connection, link.era) => match never {},
    }
}

/// Resumes the calls that wait for this process, whenever it can take them.
async fn release_held_calls(connection: &Connection, link: &Link) -> Infallible {
    loop {
        if link.restart.get().is_none() && !link.channel.roots.hold_calls() {
            connection.addon.resume_held_calls();
        }
        connection.addon.changed.notified().await;
    }
}

/// One timer serves every call. It sleeps for only a part of what a call may take, so a call that is
/// sent in the meantime cannot be due before the next wake-up.
async fn expire_calls_until_idle(connection: &Connection, call_timed_out: &Notify) {
    let addon = &connection.addon;
    // A process with a bound secret trusts a certificate that expires, and needs a restart for a
    // new one. That is by the wall clock, which goes on while the machine sleeps.
    let renew_at = addon.entry.has_bound_secret().then(|| SystemTime::now() + RENEW_AFTER);
    let mut step = Step::new(Instant::now(), Duration::ZERO);
    loop {
        let now = Instant::now();
        if let Some(lost) = step.lost_time(now) {
            make_up_for(addon, lost, now);
        }
        let timeouts = addon.timeouts();
        let late = addon.abandon(|sent| sent.deadline <= now, "timed out");
        if let Some(oldest) = late.first() {
            let denial_note =
                connection.denial_note(FailureKind::TimedOut, Some(oldest), oldest.started());
            let failure = AddonFailure::TimedOut { seconds: timeouts.call.as_secs(), denial_note };
            addon.fail(late, &failure.into());
            call_timed_out.notify_one();
        }

        let needs_renewal = renew_at.is_some_and(|at| at <= SystemTime::now());
        let idle_since = if addon.is_needed() { now } else { addon.last_used.get() };
        let idle_time =
            if addon.was_used.get() { timeouts.idle } else { timeouts.idle.min(UNUSED_IDLE_TIME) };
        let idle_at = idle_since + idle_time;
        let is_idle = !addon.is_needed() && idle_at <= now;
        if is_idle || needs_renewal && addon.calls.borrow().is_empty() {
            return;
        }

        let mut wake_at = idle_at.min(now + clock::step_for(timeouts.call));
        if let Some(deadline) = addon.calls.borrow().next_deadline() {
            wake_at = wake_at.min(deadline);
        }
        step = Step::new(now, wake_at.saturating_duration_since(now));
        if timeout_at(step.due, addon.changed.notified()).await.is_err() {
            clock::read_what_waits().await;
        }
    }
}

/// Gives back the time for which the gateway was stopped.
fn make_up_for(addon: &Addon, lost: Duration, now: Instant) {
    addon.last_used.set(now.min(addon.last_used.get() + lost));
    let full_time = now + addon.timeouts().call;
    addon.calls.borrow_mut().move_deadlines(|deadline| {
        if deadline <= now {
            return deadline + lost;
        }
        // This call may have been sent since the stop, and then has lost nothing.
        deadline.max(full_time.min(deadline + lost))
    });
}

/// Returns once the process has gone stale and has no open call.
async fn wait_until_replaceable(connection: &Connection, link: &Link) {
    let addon = &connection.addon;
    loop {
        if let Some(restart) = link.restart.get()
            && !addon.calls.borrow().has_sent()
        {
            let line = format!("restarting, since {restart}");
            return connection.log.write(Source::Stockade, line.as_bytes());
        }
        addon.changed.notified().await;
    }
}

/// A slow tool is no reason to restart an addon, but an addon that answers nothing is stuck.
async fn wait_until_hung(connection: &Connection, era: Era, call_timed_out: &Notify) {
    let method = match era {
        Era::Legacy => "ping",
        Era::Modern => "server/discover",
    };
    loop {
        call_timed_out.notified().await;
        let limit = PING_TIMEOUT.min(connection.addon.timeouts().call);
        if timeout(limit, connection.channel.request(era, method, &json!({}))).await.is_err() {
            return;
        }
    }
}

/// Lists again whenever the addon says that a list has changed.
async fn follow_lists(connection: &Connection, greeting: &Offer) -> Infallible {
    let addon = &connection.addon;
    loop {
        connection.lists_changed.notified().await;
        if let Ok(offer) = fetch_offer(connection, greeting).await {
            addon.accept_offer(offer);
        }
        sleep(RELIST_PAUSE).await;
    }
}

async fn keep_listening(connection: &Connection, link: &Link) -> Infallible {
    loop {
        connection.listen_ended.notified().await;
        sleep(RELISTEN_PAUSE).await;
        link.subscribe(&connection.addon.subscribed.borrow());
        // A change may have been missed in the pause.
        connection.lists_changed.notify_one();
    }
}
