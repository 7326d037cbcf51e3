//! What a gateway writes to the audit log and the meter.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use stockade_launch::{HostsSeen, Report};
use stockade_manifest::plugin::Hook;
use stockade_policy::flow::FlowMode;
use stockade_policy::rules::Rules;
use stockade_store::audit::Identity;
use stockade_store::{CallRecord, Outcome, Recorder, ToolId, audit};
use stockade_types::ExtensionKind;

use crate::flow::Source;

/// What happened in a gateway, other than the end of a tool call.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event<'a> {
    Launch {
        #[serde(flatten)]
        extension: Subject<'a>,
        version: &'a str,
        /// `None` for a remote addon.
        enforcement: Option<&'a Report>,
        /// `None` for a plugin.
        #[serde(skip_serializing_if = "Option::is_none")]
        hosts_seen: Option<HostsSeen>,
    },
    /// The sandbox has denied an addon these things.
    Denied {
        addon: &'a str,
        denials: Vec<&'a str>,
        /// The command that would allow them all.
        #[serde(skip_serializing_if = "Option::is_none")]
        grant: Option<String>,
        /// Whether an honest addon seldom needs them.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        warning: bool,
        /// How many denials came past the limit, and have no record.
        #[serde(skip_serializing_if = "Option::is_none")]
        left_out: Option<u64>,
    },
    /// An addon has connected to these hosts, or has sent them something.
    Reached {
        addon: &'a str,
        hosts: Vec<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        left_out: Option<u64>,
    },
    /// An app's page declared sources that its addon is not granted, and those were cut.
    PageDenied { addon: &'a str, sources: Vec<&'a str> },
    /// An addon offered definitions that are not approved.
    Withheld { addon: &'a str },
    /// A request for a prompt or a resource has ended. Its name or address is an argument.
    Read {
        addon: &'a str,
        method: &'static str,
        outcome: &'static str,
        redacted: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        masked: Option<u32>,
    },
    /// A modern addon answered by asking for input.
    InputRequired { addon: &'a str, tool: Option<&'a str> },
    CallRefused {
        /// `None` if the request names nothing that an extension has.
        #[serde(flatten)]
        extension: Option<Subject<'a>>,
        tool: Option<&'a str>,
        reason: &'static str,
    },
    /// A call has stopped waiting for a person. `ms` is how long it waited.
    Approval {
        #[serde(flatten)]
        extension: Subject<'a>,
        tool: &'a str,
        why: &'static str,
        answer: &'static str,
        via: &'static str,
        ms: u64,
    },
    /// A plugin's `pre_tool_call` hook stopped a call.
    CallBlocked {
        #[serde(flatten)]
        plugin: Subject<'a>,
        tool: &'a str,
    },
    /// A request met the flow rule. The sources are `None` if the session's state was lost.
    Flow {
        #[serde(flatten)]
        extension: Subject<'a>,
        tool: &'a str,
        mode: FlowMode,
        message: &'a str,
        untrusted: Option<&'a Source>,
        private: Option<&'a Source>,
        to: Option<&'a str>,
    },
    HookFailed {
        #[serde(flatten)]
        plugin: Subject<'a>,
        hook: Hook,
    },
}

/// An event that is about a request.
#[derive(Serialize)]
struct WithArguments<'a> {
    #[serde(flatten)]
    event: &'a Event<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a str>,
}

impl audit::Event for WithArguments<'_> {}

/// The extension that a record is about. The log has every extension's name under `addon`, and
/// adds `kind` for those that are not addons.
#[derive(Serialize)]
pub(crate) struct Subject<'a> {
    addon: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<ExtensionKind>,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(kind: ExtensionKind, name: &'a str) -> Self {
        Self { addon: name, kind: if kind == ExtensionKind::Addon { None } else { Some(kind) } }
    }

    pub(crate) fn addon(name: &'a str) -> Self {
        Self::new(ExtensionKind::Addon, name)
    }

    pub(crate) fn plugin(name: &'a str) -> Self {
        Self::new(ExtensionKind::Plugin, name)
    }
}

/// How a call ended.
pub(crate) struct Summary<'a> {
    pub(crate) outcome: Outcome,
    /// The answer as the client got it, as raw JSON. `None` if the tool gave none.
    pub(crate) answer: Option<&'a str>,
    /// How many secrets were masked in it.
    pub(crate) masked: u32,
    pub(crate) took: Duration,
}

pub(crate) struct Records {
    /// `None` in a trial, and once the gateway has stopped.
    recorder: RefCell<Option<Recorder>>,
    is_metering: Cell<bool>,
    has_arguments: Cell<bool>,
}

impl Records {
    pub(crate) fn new(recorder: Option<Recorder>) -> Self {
        Self {
            recorder: recorder.into(),
            is_metering: Cell::new(false),
            has_arguments: Cell::new(false),
        }
    }

    pub(crate) fn configure(&self, rules: &Rules) {
        self.is_metering.set(rules.addons().metering);
        self.has_arguments.set(rules.config.audit.arguments);
        if let Some(recorder) = &*self.recorder.borrow() {
            recorder.configure(&rules.config.audit);
        }
    }

    /// Whether a request's record is to have an excerpt of its arguments.
    pub(crate) fn has_arguments(&self) -> bool {
        self.has_arguments.get()
    }

    pub(crate) fn event(&self, identity: Identity, event: &Event<'_>) {
        self.request_event(identity, event, None);
    }

    pub(crate) fn request_event(
        &self,
        identity: Identity,
        event: &Event<'_>,
        arguments: Option<&str>,
    ) {
        if let Some(recorder) = &mut *self.recorder.borrow_mut() {
            recorder.event(identity, &WithArguments { event, arguments });
        }
    }

    pub(crate) fn call(
        &self,
        identity: Identity,
        tool: Arc<ToolId>,
        summary: &Summary<'_>,
        arguments: Option<Box<str>>,
    ) {
        if let Some(recorder) = &mut *self.recorder.borrow_mut() {
            recorder.call(
                identity,
                CallRecord {
                    tool,
                    outcome: summary.outcome,
                    bytes: summary.answer.map_or(0, str::len),
                    took: summary.took,
                    masked: summary.masked,
                    arguments,
                    is_metered: self.is_metering.get(),
                },
            );
        }
    }

    /// Writes every record so far, and blocks until that is done.
    pub(crate) fn flush(&self) {
        if let Some(recorder) = &mut *self.recorder.borrow_mut() {
            recorder.flush();
        }
    }

    /// Flushes, and takes no further record.
    pub(crate) fn close(&self) {
        self.recorder.take();
    }
}
