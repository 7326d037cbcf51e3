//! What a console remembers. It is all in memory, and ends with the process.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use stockade_manifest::oracle::Typed;

use crate::protocol::{Answer, Progress};
use crate::seal::OneUseKey;
use crate::source::Snapshot;
use crate::{Code, Plan, Terms};

/// These count plans and files, never bytes: a limit on bytes would tell an agent a file's size.
const MOST_OPEN_PLANS: usize = 30;
const MOST_KEPT_PLANS: usize = 1000;
const MOST_HANDLES: usize = 20;
/// How long an approval can be used, and an outcome fetched.
const KEPT_FOR: Duration = Duration::from_secs(10 * 60);

#[derive(Default)]
pub(crate) struct State {
    /// The oldest first.
    pub(crate) plans: VecDeque<Entry>,
    pub(crate) handles: VecDeque<Handle>,
    /// By placeholder.
    pub(crate) values: Typed,
}

pub(crate) struct Entry {
    pub(crate) plan: Arc<Plan>,
    pub(crate) stage: Stage,
    expires: Instant,
}

pub(crate) enum Stage {
    /// Its file has not been looked at.
    New,
    Shown(Box<Terms>, OneUseKey),
    Approved(Box<Terms>, Typed),
    Running,
    Done(Result<Progress, Code>),
}

pub(crate) struct Handle {
    pub(crate) id: String,
    pub(crate) uid: u32,
    pub(crate) source: String,
    pub(crate) key: String,
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) spent: u64,
    pub(crate) answers: Vec<Answer>,
    pub(crate) expires: Instant,
}

impl Entry {
    pub(crate) fn is_undecided(&self) -> bool {
        matches!(self.stage, Stage::New | Stage::Shown(..))
    }

    pub(crate) fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Done(_))
    }

    /// Returns the stage that it leaves.
    pub(crate) fn advance(&mut self, to: Stage) -> Stage {
        self.expires = Instant::now() + KEPT_FOR;
        std::mem::replace(&mut self.stage, to)
    }
}

impl State {
    pub(crate) fn expire(&mut self) {
        let now = Instant::now();
        for entry in
            self.plans.iter_mut().filter(|entry| entry.is_undecided() && entry.expires <= now)
        {
            entry.advance(Stage::Done(Err(Code::TimedOut)));
        }
        self.plans.retain(|entry| entry.expires > now || matches!(entry.stage, Stage::Running));
        self.handles.retain(|handle| handle.expires > now);
    }

    pub(crate) fn add_plan(&mut self, plan: Plan, patience: Duration) -> Result<(), Code> {
        if self.plans.iter().filter(|entry| entry.is_open()).count() >= MOST_OPEN_PLANS {
            return Err(Code::Busy);
        }
        if self.plans.len() >= MOST_KEPT_PLANS {
            let oldest = self.plans.iter().position(|entry| !entry.is_open());
            self.plans.remove(oldest.ok_or(Code::Busy)?);
        }
        self.plans.push_back(Entry {
            plan: plan.into(),
            stage: Stage::New,
            expires: Instant::now() + patience,
        });
        Ok(())
    }

    pub(crate) fn add_handle(&mut self, handle: Handle) {
        if self.handles.len() >= MOST_HANDLES {
            self.handles.pop_front();
        }
        self.handles.push_back(handle);
    }

    pub(crate) fn entry(&mut self, id: &str) -> Option<&mut Entry> {
        self.plans.iter_mut().find(|entry| entry.plan.id == id)
    }

    /// Another account's handle looks like none.
    pub(crate) fn handle(&mut self, id: &str, uid: u32) -> Result<&mut Handle, Code> {
        self.handles
            .iter_mut()
            .find(|handle| handle.id == id && handle.uid == uid)
            .ok_or(Code::HandleExpired)
    }
}
