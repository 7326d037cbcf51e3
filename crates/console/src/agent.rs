//! Answers one request from an agent.

use std::os::unix::net::UnixStream;
use std::sync::{Arc, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::geteuid;
use stockade_launch::{Account, PeerCredentials};
use stockade_policy::console::ConsoleSettings;
use stockade_policy::rules::Rules;
use stockade_store::audit::console::ConsoleEvent;

use crate::code::Code;
use crate::error::Error;
use crate::protocol::{
    Limits, ListedOracle, MAX_WAIT_SECS, PlanRequest, Progress, Reply, Request, Source,
};
use crate::requester::Requester;
use crate::shared::Shared;
use crate::socket::{self, IO_TIMEOUT, MAX_REQUEST_BYTES};
use crate::state::Stage;
use crate::ticket::Plan;
use crate::{plan, run};

/// Nothing signals that a plan has expired, so a waiting agent's thread checks this often.
const EXPIRY_POLL_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) fn serve(shared: &Arc<Shared>, connection: &UnixStream) {
    let reply = handle_request(shared, connection).map_err(|error| shared.report_error(error));
    // The agent may have gone.
    let _ = socket::send(connection, &reply);
}

fn handle_request(shared: &Arc<Shared>, connection: &UnixStream) -> Result<Reply, Error> {
    let peer = PeerCredentials::of(connection)?;
    let rules = shared.user.store.rules()?;
    let settings = &rules.config.console;
    if !is_allowed(settings, peer.uid) {
        return Err(Code::NotAllowed.into());
    }
    let request =
        socket::receive(connection, MAX_REQUEST_BYTES, IO_TIMEOUT).map_err(|_| Code::BadRequest)?;
    match request {
        Request::Status => Ok(status(shared, settings, peer.uid)),
        Request::Oracles => list_oracles(shared, &rules),
        Request::Sources => Ok(list_sources(settings)),
        Request::Plan(request) => submit(shared, &rules, peer, request).map(Reply::Progress),
        Request::Run { plan_id, wait_secs } => {
            wait_for_outcome(shared, plan_id, peer.uid, wait_secs).map(Reply::Progress)
        }
        Request::Answers { handle } => answers(shared, handle, peer.uid).map(Reply::Progress),
        Request::Release { handle } => release(shared, handle, peer.uid).map(Reply::Progress),
    }
}

fn is_allowed(settings: &ConsoleSettings, uid: u32) -> bool {
    uid == geteuid().as_raw()
        || settings.agents.iter().any(|account| Account::uid_of(account) == Some(uid))
}

/// The limits, and the plans and handles of the account `uid`.
fn status(shared: &Shared, settings: &ConsoleSettings, uid: u32) -> Reply {
    let state = shared.state();
    let open_plans =
        state.plans.iter().filter(|record| record.is_open() && record.plan.requester.uid == uid);
    let handles = state.handles.iter().filter(|handle| handle.uid == uid);
    Reply::Status {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        limits: Limits {
            max_plugins_per_handle: settings.max_plugins_per_handle,
            max_answers_per_file: settings.max_answers_per_file,
            handle_ttl_secs: settings.handle_ttl_secs,
        },
        open_plans: open_plans.map(|record| record.plan.id.clone()).collect(),
        handles: handles.map(|handle| handle.id.clone()).collect(),
    }
}

/// Leaves out an oracle that the rules refuse, since it would fail the whole of any plan.
fn list_oracles(shared: &Shared, rules: &Rules) -> Result<Reply, Error> {
    let mut listed = shared.catalog.list()?;
    listed.retain(|(manifest, origin)| origin.check_rules(rules, manifest).is_ok());
    let oracles = listed.into_iter().map(|(manifest, origin)| ListedOracle::of(manifest, &origin));
    Ok(Reply::Oracles { oracles: oracles.collect() })
}

fn list_sources(settings: &ConsoleSettings) -> Reply {
    let sources = settings
        .sources
        .iter()
        .map(|source| Source { name: source.name.clone(), production: source.production })
        .collect();
    Reply::Sources { sources }
}

fn submit(
    shared: &Shared,
    rules: &Rules,
    peer: PeerCredentials,
    request: PlanRequest,
) -> Result<Progress, Error> {
    let plan = Arc::new(plan::build(shared, rules, Requester::of(peer), request)?);
    let approval_timeout = Duration::from_secs(rules.config.console.approval_timeout_secs);
    // The state stays locked until the plan is in the audit log, so nobody can decide it sooner.
    let mut state = shared.state();
    state.add_plan(Arc::clone(&plan), approval_timeout)?;
    if let Err(error) = shared.audit(rules, &plan_event(&plan)) {
        state.plans.pop_back();
        return Err(error);
    }
    Ok(Progress::Pending { plan_id: plan.id.clone() })
}

fn plan_event(plan: &Plan) -> ConsoleEvent<'_> {
    ConsoleEvent::Plan {
        plan_id: &plan.id,
        uid: plan.requester.uid,
        pid: plan.requester.pid,
        source: &plan.source,
        key: &plan.key,
        handle: plan.handle.as_deref(),
        oracles: plan.questions.iter().map(|question| question.identity.oracle.as_str()).collect(),
        intent: &plan.intent,
    }
}

/// Waits for a plan's outcome, and starts the plan's only run once the plan is approved.
fn wait_for_outcome(
    shared: &Arc<Shared>,
    plan_id: String,
    uid: u32,
    wait_secs: Option<u64>,
) -> Result<Progress, Error> {
    let wait_secs = wait_secs.unwrap_or(MAX_WAIT_SECS).min(MAX_WAIT_SECS);
    let deadline = Instant::now() + Duration::from_secs(wait_secs);
    let mut state = shared.state();
    loop {
        let record = match state.plan(&plan_id) {
            Some(record) if record.plan.requester.uid == uid => record,
            _ => return Err(Code::UnknownPlan.into()),
        };
        if let Stage::Approved { terms, values } = &record.stage {
            let shared = Arc::clone(shared);
            let terms = terms.clone();
            let values = values.clone();
            thread::Builder::new().spawn(move || run::run(&shared, &terms, &values))?;
            record.advance(Stage::Running);
        }
        if let Stage::Done(outcome) = &record.stage {
            return outcome.clone().map_err(Error::Refused);
        }

        let remaining = deadline.saturating_duration_since(Instant::now());
        if remaining.is_zero() {
            return match record.stage {
                Stage::Running => Ok(Progress::Running { plan_id }),
                _ => Ok(Progress::Pending { plan_id }),
            };
        }
        let woken = shared.stage_changed.wait_timeout(state, remaining.min(EXPIRY_POLL_INTERVAL));
        (state, _) = woken.unwrap_or_else(PoisonError::into_inner);
        state.expire();
    }
}

fn answers(shared: &Shared, handle: String, uid: u32) -> Result<Progress, Error> {
    let answers = shared.state().handle(&handle, uid)?.answers.clone();
    Ok(Progress::Answered { handle, answers })
}

fn release(shared: &Shared, handle: String, uid: u32) -> Result<Progress, Error> {
    let mut state = shared.state();
    // Only the handle's own account may release it.
    state.handle(&handle, uid)?;
    state.handles.retain(|other| other.id != handle);
    Ok(Progress::Released { handle })
}
