//! What runs now, gathered from every gateway and arranged by session.

use serde::Serialize;
use stockade_gateway::control::{self, Answered, GatewayStatus, Request};
pub use stockade_gateway::control::{AddonState, AddonStatus, OpenCall, WaitingCall};
use stockade_launch::{memory_bytes, tree_memory_bytes};

use crate::context::Ops;

/// Memory counts each shared page once, divided among its users. It is `None` where the system does
/// not tell it.
#[derive(Debug, Default, Serialize)]
pub struct Status {
    /// The oldest first.
    pub sessions: Vec<Session>,
    pub waiting: Vec<WaitingCall>,
    /// The process ids of gateways that gave no answer, most likely because they are stopped.
    pub not_answering: Vec<u32>,
    pub running_addons: usize,
    pub open_calls: usize,
    /// Of all gateways and their addons.
    pub memory_bytes: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct Session {
    pub id: String,
    /// The name that the client has given itself.
    pub client: Option<String>,
    pub workspace: String,
    /// In RFC 3339.
    pub started: String,
    pub gateways: Vec<Gateway>,
    pub addons: Vec<Addon>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Gateway {
    pub pid: u32,
    pub transport: String,
    pub only: Option<String>,
    /// Why it takes no new call.
    pub outage: Option<String>,
    pub memory_bytes: Option<u64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Addon {
    #[serde(flatten)]
    pub status: AddonStatus,
    pub memory_bytes: Option<u64>,
}

pub fn status(ops: &Ops) -> Status {
    let mut status = Status::default();
    for Answered { gateway, answer } in control::ask_all(ops.store(), &Request::Status) {
        match answer {
            Ok(report) => status.add(report),
            Err(_) => status.not_answering.push(gateway.pid),
        }
    }
    status.sessions.sort_by(|a, b| (&a.started, &a.id).cmp(&(&b.started, &b.id)));
    for session in &mut status.sessions {
        session.addons.sort_by(|a, b| a.status.name.cmp(&b.status.name));
    }
    status.waiting.sort_by(|a, b| a.since.cmp(&b.since));
    status
}

impl Status {
    fn add(&mut self, report: GatewayStatus) {
        let GatewayStatus { pid, transport, only, workspace, sessions, addons, waiting, outage } =
            report;
        let gateway = Gateway { pid, transport, only, outage, memory_bytes: memory_bytes(pid) };
        self.count_memory(gateway.memory_bytes);
        self.waiting.extend(waiting);

        let mut measured = Vec::new();
        for status in addons {
            let memory_bytes = status.pid.and_then(tree_memory_bytes);
            self.count_memory(memory_bytes);
            self.running_addons += usize::from(status.state == AddonState::Running);
            self.open_calls += status.open_calls.len();
            measured.push(Addon { status, memory_bytes });
        }

        for (index, reported) in sessions.into_iter().enumerate() {
            let addons = addons_of(&reported.id, &measured, index == 0);
            let known = self.sessions.iter_mut().find(|session| session.id == reported.id);
            let Some(session) = known else {
                self.sessions.push(Session {
                    id: reported.id,
                    client: reported.client,
                    workspace: workspace.clone(),
                    started: reported.started,
                    gateways: vec![gateway.clone()],
                    addons,
                });
                continue;
            };
            session.client = session.client.take().or(reported.client);
            session.started = reported.started.min(session.started.clone());
            session.gateways.push(gateway.clone());
            session.addons.extend(addons);
        }
    }

    fn count_memory(&mut self, bytes: Option<u64>) {
        if let Some(bytes) = bytes {
            *self.memory_bytes.get_or_insert(0) += bytes;
        }
    }
}

/// A gateway's addons, with this session's calls alone. The clients of an HTTP gateway share its
/// addons, so all are listed under the gateway's own session, and elsewhere only those in use.
fn addons_of(session: &str, addons: &[Addon], is_gateways_own: bool) -> Vec<Addon> {
    let is_own = |call: &OpenCall| call.session == session;
    let mut listed = Vec::new();
    for addon in addons {
        if is_gateways_own || addon.status.open_calls.iter().any(is_own) {
            let mut addon = addon.clone();
            addon.status.open_calls.retain(is_own);
            listed.push(addon);
        }
    }
    listed
}
