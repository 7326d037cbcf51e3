//! Listens on the two sockets, and answers the agents'.

use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::geteuid;
use serde_json::json;
use stockade_launch::{Account, PeerCredentials};
use stockade_policy::rules::Rules;

use crate::protocol::{
    LONGEST_WAIT_SECS, Limits, Listed, PlanRequest, Progress, Reply, Request, Source,
};
use crate::socket::{self, LARGEST_REQUEST, PATIENCE};
use crate::state::Stage;
use crate::{Code, Console, Error, Requester, approval, socket_path};

const MOST_CONNECTIONS: usize = 64;

/// Dropping it takes the sockets away.
pub struct Listening {
    pub agents: PathBuf,
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.agents);
        let _ = std::fs::remove_file(socket::approvers_path(&self.agents));
    }
}

impl Console {
    pub fn listen(self: &Arc<Self>) -> Result<Listening, Error> {
        // Keeps typed values out of core dumps, and debuggers of the same account out.
        stockade_launch::forbid_dumps()?;
        let store = &self.user.store;
        let (key, path) =
            (approval::console_key(store)?, socket_path(&self.user, &store.config()?.console));
        store.answers_spent()?;
        stockade_store::file::create_private_dir(&store.console_dir())?;
        let agents = socket::listen(&path)?;
        let listening = Listening { agents: path };
        let approvers = socket::listen(&socket::approvers_path(&listening.agents))?;
        self.accept(agents, |console, agent| {
            let reply = console.answer(agent).map_err(|error| console.for_agent(error));
            let _ = socket::send(agent, &reply);
        })?;
        self.accept(approvers, move |console, approver| {
            drop(console.serve_approver(&key, approver))
        })?;
        Ok(listening)
    }

    fn accept(
        self: &Arc<Self>,
        listener: UnixListener,
        serve: impl Fn(&Arc<Self>, &UnixStream) + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let (console, serve) = (Arc::clone(self), Arc::new(serve));
        let accepting = move || {
            // Each connection's thread holds a reference to `serve`, which so counts them.
            for connection in listener
                .incoming()
                .flatten()
                .filter(|_| Arc::strong_count(&serve) <= MOST_CONNECTIONS)
            {
                let (console, serve) = (Arc::clone(&console), Arc::clone(&serve));
                let _ = thread::Builder::new().spawn(move || serve(&console, &connection));
            }
        };
        Ok(thread::Builder::new().spawn(accepting).map(drop)?)
    }

    fn answer(self: &Arc<Self>, agent: &UnixStream) -> Result<Reply, Error> {
        let (peer, rules) = (PeerCredentials::of(agent)?, self.user.store.rules()?);
        let settings = &rules.config.console;
        let is_named = |account: &String| Account::uid_of(account) == Some(peer.uid);
        if peer.uid != geteuid().as_raw() && !settings.agents.iter().any(is_named) {
            return Err(Code::NotAllowed.into());
        }
        let progress = match socket::receive(agent, LARGEST_REQUEST, PATIENCE)
            .map_err(|_| Code::BadRequest)?
        {
            Request::Status => return Ok(self.status(&rules, peer.uid)),
            Request::Oracles => {
                return Ok(Reply::Oracles {
                    oracles: self.catalog.list()?.into_iter().map(Listed::of).collect(),
                });
            }
            Request::Sources => {
                let sources = settings
                    .sources
                    .iter()
                    .map(|one| Source { name: one.name.clone(), production: one.production });
                return Ok(Reply::Sources { sources: sources.collect() });
            }
            Request::Plan(request) => self.submit(&rules, peer, request)?,
            Request::Run { plan_id, wait_secs } => self.follow(plan_id, peer.uid, wait_secs)?,
            Request::Answers { handle } => {
                let answers = self.state().handle(&handle, peer.uid)?.answers.clone();
                Progress::Answered { handle, answers }
            }
            Request::Release { handle } => {
                let mut state = self.state();
                state.handle(&handle, peer.uid)?;
                state.handles.retain(|other| other.id != handle);
                Progress::Released { handle }
            }
        };
        Ok(Reply::Progress(progress))
    }

    fn status(&self, rules: &Rules, uid: u32) -> Reply {
        let (state, settings) = (self.state(), &rules.config.console);
        let plans =
            state.plans.iter().filter(|entry| entry.is_open() && entry.plan.requester.uid == uid);
        Reply::Status {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            limits: Limits {
                max_plugins_per_handle: settings.max_plugins_per_handle,
                max_answers_per_file: settings.max_answers_per_file,
                handle_ttl_secs: settings.handle_ttl_secs,
            },
            open_plans: plans.map(|entry| entry.plan.id.clone()).collect(),
            handles: state
                .handles
                .iter()
                .filter(|one| one.uid == uid)
                .map(|one| one.id.clone())
                .collect(),
        }
    }

    fn submit(
        &self,
        rules: &Rules,
        peer: PeerCredentials,
        request: PlanRequest,
    ) -> Result<Progress, Error> {
        let plan = self.plan(rules, Requester::of(peer), request)?;
        let (plan_id, oracles) =
            (plan.id.clone(), plan.questions.iter().map(|one| &one.identity.oracle));
        let record = json!({
            "plan_id": plan_id, "uid": peer.uid, "pid": peer.pid, "source": plan.source, "key": plan.key,
            "handle": plan.handle, "oracles": oracles.collect::<Vec<_>>(), "intent": plan.intent,
        });
        // Under the lock, so that it is recorded before anyone can decide it.
        let mut state = self.state();
        state.add_plan(plan, Duration::from_secs(rules.config.console.approval_timeout_secs))?;
        self.audit(rules, "plan", &record).inspect_err(|_| drop(state.plans.pop_back()))?;
        Ok(Progress::Pending { plan_id })
    }

    /// Waits for the plan's outcome, and starts its one run once it is approved.
    fn follow(
        self: &Arc<Self>,
        plan_id: String,
        uid: u32,
        wait_secs: Option<u64>,
    ) -> Result<Progress, Error> {
        let wait = Duration::from_secs(wait_secs.unwrap_or(u64::MAX).min(LONGEST_WAIT_SECS));
        let (deadline, mut state) = (Instant::now() + wait, self.state());
        loop {
            let entry = state
                .entry(&plan_id)
                .filter(|entry| entry.plan.requester.uid == uid)
                .ok_or(Code::UnknownPlan)?;
            if let Stage::Approved(terms, values) = &entry.stage {
                let (console, terms, values) = (Arc::clone(self), terms.clone(), values.clone());
                thread::Builder::new().spawn(move || console.run(&terms, &values))?;
                entry.advance(Stage::Running);
            }
            let left = deadline.saturating_duration_since(Instant::now());
            match &entry.stage {
                Stage::Done(outcome) => return Ok(outcome.clone()?),
                Stage::Running if left.is_zero() => return Ok(Progress::Running { plan_id }),
                _ if left.is_zero() => return Ok(Progress::Pending { plan_id }),
                _ => {}
            }
            // Nothing signals an expiry.
            let pause = left.min(Duration::from_millis(500));
            state =
                self.changed.wait_timeout(state, pause).unwrap_or_else(PoisonError::into_inner).0;
            state.expire();
        }
    }
}
