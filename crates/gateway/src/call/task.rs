//! What a call carries if its addon may answer with a task.

use std::any::Any;

use stockade_mcp::task::State;
use stockade_store::ToolId;

use super::sanitize::Kind;
use super::{Call, Tracking};

pub(crate) enum CallsTask {
    Possible(TaskTerms),
    /// The addon's task is followed until this is dropped with the call.
    Followed {
        _follower: Box<dyn Any>,
    },
}

/// What is to happen if the addon answers with a task. The call then stays open until that ends.
#[derive(Default)]
pub(crate) struct TaskTerms {
    /// The caller's own progress token, as raw JSON. It holds for as long as the task runs.
    pub(crate) progress_token: Option<Box<str>>,
    /// The request with tasks declared, for a modern addon that refuses to serve it without.
    pub(crate) second_try: Option<String>,
    /// Whether the request asks about a task that exists already, so that any result is that task.
    pub(crate) is_resumption: bool,
    /// Without this, the caller just waits for the result.
    pub(crate) on_start: Option<OnStart>,
}

/// Tells the caller of the task, and may redirect the call. Returns false if there is no room.
pub(crate) type OnStart = Box<dyn FnOnce(&mut Call, StartedTask) -> bool>;

/// All of this is masked.
pub(crate) struct StartedTask {
    /// The addon's own id, unless that had to be masked.
    pub(crate) own_id: Option<String>,
    pub(crate) state: State,
    /// The `_meta` of the addon's answer, as raw JSON.
    pub(crate) meta: Option<String>,
}

impl Call {
    pub(crate) fn set_task(&mut self, task: CallsTask) {
        self.task = Some(Box::new(task));
    }

    /// `None` if the next answer is to end the call, whatever it says.
    pub(crate) fn take_task_terms(&mut self) -> Option<TaskTerms> {
        match *self.task.take()? {
            CallsTask::Possible(terms) => Some(terms),
            CallsTask::Followed { .. } => None,
        }
    }

    pub(crate) fn tool(&self) -> Option<&ToolId> {
        match &self.tracking {
            Some(Tracking::Tool { tool, .. }) => Some(tool),
            _ => None,
        }
    }

    /// A client that has asked for a task can read an error, but not a tool's result.
    pub(crate) fn refuse_with_an_error(&mut self) {
        self.info.kind = Kind::Other;
    }
}
