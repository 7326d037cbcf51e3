//! What a console remembers. The state is only in memory, and ends with the process.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use stockade_manifest::oracle::InputValues;

use crate::code::Code;
use crate::protocol::{Answer, Progress};
use crate::seal::OneUseKey;
use crate::source::Snapshot;
use crate::ticket::{Plan, Terms};

// These limits count plans and files, never bytes: a limit on bytes would tell an agent the size
// of a file.
const MAX_OPEN_PLANS: usize = 30;
const MAX_PLANS: usize = 1000;
const MAX_HANDLES: usize = 20;

/// How long an approval can be used, and how long an outcome can be fetched.
const STAGE_LIFETIME: Duration = Duration::from_secs(10 * 60);

#[derive(Default)]
pub(crate) struct State {
    /// The plans, oldest first.
    pub(crate) plans: VecDeque<PlanRecord>,
    /// The handles, oldest first.
    pub(crate) handles: VecDeque<Handle>,
    /// The values that a person has typed, by placeholder.
    pub(crate) typed_values: InputValues,
}

/// A plan, and how far the plan has come.
pub(crate) struct PlanRecord {
    pub(crate) plan: Arc<Plan>,
    pub(crate) stage: Stage,
    expires: Instant,
}

pub(crate) enum Stage {
    /// The plan's file has not been read yet.
    New,
    /// The terms are fixed, and wait for a decision. `key` opens the values that an approver seals.
    Shown {
        terms: Box<Terms>,
        key: OneUseKey,
    },
    /// The run starts when the agent next asks for the outcome.
    Approved {
        terms: Box<Terms>,
        values: InputValues,
    },
    Running,
    Done(Result<Progress, Code>),
}

/// A copy of a file that has been asked about, by which an agent can ask more about the same
/// content.
pub(crate) struct Handle {
    pub(crate) id: String,
    /// The only account that may use the handle.
    pub(crate) uid: u32,
    pub(crate) source: String,
    pub(crate) key: String,
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) answers_spent: u64,
    pub(crate) answers: Vec<Answer>,
    pub(crate) expires: Instant,
}

impl PlanRecord {
    pub(crate) fn is_undecided(&self) -> bool {
        matches!(self.stage, Stage::New | Stage::Shown { .. })
    }

    pub(crate) fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Done(_))
    }

    /// Moves the plan to `stage`, and restarts the time until the plan expires.
    pub(crate) fn advance(&mut self, stage: Stage) {
        self.expires = Instant::now() + STAGE_LIFETIME;
        self.stage = stage;
    }
}

impl State {
    /// Times out the undecided plans that are overdue, and drops whatever else has expired. A
    /// running plan never expires.
    pub(crate) fn expire(&mut self) {
        let now = Instant::now();
        for record in &mut self.plans {
            if record.is_undecided() && record.expires <= now {
                record.advance(Stage::Done(Err(Code::TimedOut)));
            }
        }
        self.plans.retain(|record| record.expires > now || matches!(record.stage, Stage::Running));
        self.handles.retain(|handle| handle.expires > now);
    }

    /// Adds a plan as the newest. If the list is full, the oldest finished plan makes room.
    pub(crate) fn add_plan(
        &mut self,
        plan: Arc<Plan>,
        approval_timeout: Duration,
    ) -> Result<(), Code> {
        if self.plans.iter().filter(|record| record.is_open()).count() >= MAX_OPEN_PLANS {
            return Err(Code::Busy);
        }
        if self.plans.len() >= MAX_PLANS {
            let oldest_finished = self.plans.iter().position(|record| !record.is_open());
            self.plans.remove(oldest_finished.ok_or(Code::Busy)?);
        }
        let expires = Instant::now() + approval_timeout;
        self.plans.push_back(PlanRecord { plan, stage: Stage::New, expires });
        Ok(())
    }

    /// Adds a handle. If the list is full, the oldest handle makes room.
    pub(crate) fn add_handle(&mut self, handle: Handle) {
        if self.handles.len() >= MAX_HANDLES {
            self.handles.pop_front();
        }
        self.handles.push_back(handle);
    }

    pub(crate) fn plan(&mut self, id: &str) -> Option<&mut PlanRecord> {
        self.plans.iter_mut().find(|record| record.plan.id == id)
    }

    /// Finds a handle of the account `uid`. Another account's handle looks like an expired handle.
    pub(crate) fn handle(&mut self, id: &str, uid: u32) -> Result<&mut Handle, Code> {
        self.handles
            .iter_mut()
            .find(|handle| handle.id == id && handle.uid == uid)
            .ok_or(Code::HandleExpired)
    }
}
