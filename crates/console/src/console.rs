//! The console as its terminal uses it: tickets go out, and verdicts come in.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use stockade_launch::UserContext;
use stockade_launch::oracle::OracleCatalog;
use stockade_store::audit::console::Decider;
use stockade_types::Sha256Hash;

use crate::decision;
use crate::error::Error;
use crate::event::Event;
use crate::server::{self, Listening};
use crate::shared::Shared;
use crate::ticket::{Ticket, Verdict};

pub struct Console {
    shared: Arc<Shared>,
}

impl Console {
    pub fn new(user: UserContext, catalog: OracleCatalog, events: Sender<Event>) -> Self {
        Self { shared: Arc::new(Shared::new(user, catalog, events)) }
    }

    /// Starts to serve the agents' socket and the approvers' socket, on threads of their own.
    pub fn listen(&self) -> Result<Listening, Error> {
        server::listen(&self.shared)
    }

    /// The ticket of the oldest plan that waits for a decision.
    pub fn next_ticket(&self) -> Result<Option<Ticket>, Error> {
        decision::next_ticket(&self.shared)
    }

    pub fn is_undecided(&self, plan_id: &str) -> bool {
        self.shared.state().plan(plan_id).is_some_and(|record| record.is_undecided())
    }

    /// Approves or declines a plan. `terms_sha256` is the hash of the terms that the person saw.
    pub fn decide(
        &self,
        decider: &Decider,
        plan_id: &str,
        terms_sha256: Sha256Hash,
        verdict: Verdict,
    ) -> Result<(), Error> {
        decision::decide(&self.shared, decider, plan_id, terms_sha256, verdict)
    }

    /// Wipes the typed values, and returns how many there were.
    pub fn forget_values(&self) -> usize {
        std::mem::take(&mut self.shared.state().typed_values).len()
    }

    /// Drops the plans and handles that have expired, as every other use of the console does too.
    pub fn expire(&self) {
        self.shared.state().expire();
    }
}
