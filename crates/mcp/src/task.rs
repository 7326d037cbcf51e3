//! Tasks: calls that are answered with a handle, by which the result is fetched later.
//!
//! In 2025-11-25 the client asks for a task, and fetches its result with `tasks/result`. In
//! 2026-07-28 tasks are an extension: the server decides, and `tasks/get` brings the result.

use std::borrow::Cow;

use serde_json::{Value, json};
use stockade_json::{Object, could_be_read_as};

use crate::message::Request;
use crate::revision::Era;
use crate::{code, extension};

pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";
/// The key in `_meta` by which a legacy message names its task.
pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

/// The members that [`State`] reads itself, or that are no part of a task's state.
const KNOWN_KEYS: [&str; 11] = [
    "taskId",
    "status",
    "ttl",
    "ttlMs",
    "pollInterval",
    "pollIntervalMs",
    "result",
    "resultType",
    "error",
    "inputRequests",
    "_meta",
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Working,
    InputRequired,
    Completed,
    Failed,
    Cancelled,
}

impl Status {
    const ALL: [Self; 5] =
        [Self::Working, Self::InputRequired, Self::Completed, Self::Failed, Self::Cancelled];

    pub fn label(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::InputRequired => "input_required",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }
}

/// What both eras say of a task, without its id, its questions and its result.
#[derive(Debug, Clone, Default)]
pub struct State {
    pub status: Status,
    /// `None` if the task is kept without a limit.
    pub ttl_ms: Option<u64>,
    pub poll_interval_ms: Option<u64>,
    /// The status message, the timestamps, and whatever Stockade does not know.
    pub details: Object<'static>,
}

impl State {
    /// An unknown status counts as work in progress.
    pub fn read(task: &Object<'_>, era: Era) -> Self {
        let (ttl_key, interval_key) = duration_keys(era);
        let milliseconds = |key| task.value(key).as_f64().map(|number| number as u64);
        let label = task.string("status").unwrap_or_default();
        let mut details = Object::default();
        for (key, value) in task.members() {
            if !KNOWN_KEYS.iter().any(|known| could_be_read_as(key, known)) {
                details.push(key, value);
            }
        }
        Self {
            status: Status::ALL.into_iter().find(|one| one.label() == label).unwrap_or_default(),
            ttl_ms: milliseconds(ttl_key),
            poll_interval_ms: milliseconds(interval_key),
            details,
        }
    }

    pub fn write(&self, id: &str, era: Era) -> Object<'static> {
        let (ttl_key, interval_key) = duration_keys(era);
        let mut task = Object::default();
        task.push("taskId", json!(id));
        task.push("status", json!(self.status.label()));
        task.push(ttl_key, json!(self.ttl_ms));
        if let Some(interval) = self.poll_interval_ms {
            task.push(interval_key, interval);
        }
        for (key, value) in self.details.members() {
            task.push(key, value);
        }
        task
    }
}

fn duration_keys(era: Era) -> (&'static str, &'static str) {
    match era {
        Era::Legacy => ("ttl", "pollInterval"),
        Era::Modern => ("ttlMs", "pollIntervalMs"),
    }
}

/// The task that a call's result stands for, as raw JSON. `None` for any other result.
pub fn created_in(result: &str, era: Era) -> Option<Cow<'_, str>> {
    let object = Object::parse(result).ok()?;
    match era {
        Era::Legacy => {
            object.object("task").string("taskId")?;
            Some(object.get("task")?.to_owned().into())
        }
        Era::Modern => (object.value("resultType") == "task").then_some(result.into()),
    }
}

/// The result that hands a task to a client.
pub fn creation(mut task: Object<'static>, era: Era) -> Object<'static> {
    if era == Era::Modern {
        task.set("resultType", json!("task"));
        return task;
    }
    let mut result = Object::default();
    result.push("task", task);
    result
}

/// The `task` by which a legacy request asks for one, as raw JSON.
pub fn requested_by(request: &Request<'_>) -> Option<String> {
    if !request.params.has_unknown_members || request.is_modern() {
        return None;
    }
    request.params.all().get("task").filter(|task| task.starts_with('{')).map(str::to_owned)
}

/// Whether a modern party with these capabilities knows tasks.
pub fn is_declared(capabilities: &Value) -> bool {
    extension::is_declared(capabilities, EXTENSION)
}

/// Whether a server with these capabilities, speaking this era, may answer a call with a task.
pub fn is_offered(capabilities: &Value, era: Era) -> bool {
    match era {
        Era::Legacy => capabilities["tasks"]["requests"]["tools"]["call"].is_object(),
        Era::Modern => is_declared(capabilities),
    }
}

/// Adds tasks to a modern party's capabilities.
pub fn declare(capabilities: &mut Value) {
    extension::declare(capabilities, EXTENSION, json!({}));
}

/// The error for a modern request that needs tasks, from a client that has not declared them.
pub fn undeclared_error() -> String {
    let data = json!({ "requiredCapabilities": { "extensions": { EXTENSION: {} } } });
    let message = "Missing required client capability";
    json!({ "code": code::MISSING_CAPABILITY, "message": message, "data": data }).to_string()
}

/// Whether an error says that the request cannot be served without tasks.
pub fn is_undeclared_error(error: &str) -> bool {
    let data = Object::parse(error).unwrap_or_default().value("data");
    code::of(error) == Some(code::MISSING_CAPABILITY) && is_declared(&data["requiredCapabilities"])
}

/// Whether a legacy tool may, or must, be called as a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    Forbidden,
    Optional,
    Required,
}

impl Support {
    pub fn of(definition: &str) -> Self {
        if !definition.contains("taskSupport") {
            return Self::Forbidden;
        }
        let tool = Object::parse(definition).unwrap_or_default();
        match tool.object("execution").string("taskSupport").as_deref() {
            Some("optional") => Self::Optional,
            Some("required") => Self::Required,
            _ => Self::Forbidden,
        }
    }
}

/// Tells a legacy client that it may call this tool as a task.
pub fn allow_for_tool(tool: &mut Object<'_>) {
    tool.edit("execution", |execution| execution.set_if_absent("taskSupport", json!("optional")));
}

/// The task that a legacy result, or a legacy message's parameters, say that they belong to.
pub fn related_id(holder: &Object<'_>) -> Option<String> {
    holder.object("_meta").object(RELATED_TASK).string("taskId")
}

/// Says that a legacy result, or a legacy message's parameters, belong to this task or to none.
pub fn relate(holder: &mut Object<'_>, id: Option<&str>) {
    if let Some(id) = id {
        holder.edit("_meta", |meta| meta.set(RELATED_TASK, json!({ "taskId": id })));
    } else if related_id(holder).is_some() {
        holder.edit("_meta", |meta| meta.remove(RELATED_TASK));
        if holder.get("_meta") == Some("{}") {
            holder.remove("_meta");
        }
    }
}
