//! What a call leaves in the audit log, and what `status` shows of it meanwhile.

use std::rc::Rc;
use std::sync::Arc;

use stockade_diagnostics::text;
use stockade_store::{Outcome, ToolId};
use stockade_types::AddonName;

use super::sanitize::Kind;
use super::{Call, refused};
use crate::failure::Refusal;
use crate::plugin::hooks::Observers;
use crate::records::{Event, Summary};
use crate::session::Opened;

const MAX_RECORDED_NAME_CHARS: usize = 200;

/// What a call's record will be about.
pub(super) enum Tracking {
    Tool {
        tool: Arc<ToolId>,
        observers: Option<Observers>,
    },
    /// A prompt or a resource.
    Read {
        addon: AddonName,
        method: &'static str,
    },
}

impl Call {
    /// Has the call's end recorded for this tool, and told to these observers.
    pub(crate) fn track_tool(&mut self, tool: &Arc<ToolId>, observers: Option<Observers>) {
        self.tracking = Some(Tracking::Tool { tool: Arc::clone(tool), observers });
    }

    /// Has the call's end recorded, if the call reads one of this addon's prompts or resources.
    pub(crate) fn track_read(&mut self, addon: &AddonName) {
        if let Kind::Read { method } = self.info.kind {
            self.tracking = Some(Tracking::Read { addon: addon.clone(), method });
        }
    }

    pub(crate) fn opened(&self) -> Opened {
        let what = match (&self.tracking, self.info.kind) {
            (Some(Tracking::Tool { tool, .. }), _) => tool.name(),
            (_, Kind::Read { method }) => method,
            (_, Kind::ToolCall) => "tools/call",
            (_, Kind::List) => "resources/list",
            (_, Kind::Other) => "request",
        };
        let session = Rc::clone(&self.caller().client.session);
        Opened { session, what: what.to_owned(), started: self.info.started }
    }

    pub(super) fn record_refusal(&self, refusal: &Refusal) {
        let called = (self.info.kind == Kind::ToolCall).then(|| self.info.asked.tool());
        // The name of a tool that nobody has is the model's own text, which may hold a secret.
        let called = called.filter(|name| !name.is_empty()).map(|name| {
            text::shorten(&self.shared.redactor().text(&name), MAX_RECORDED_NAME_CHARS).into_owned()
        });
        self.record_event(&refused::event(refusal, called.as_deref()));
    }

    /// The request that brings the input is recorded as the call. That request may never come, so the
    /// log has to show this round too.
    pub(super) fn record_input_required(&mut self) {
        let Some(tracking) = self.tracking.take() else { return };
        let (addon, tool) = match &tracking {
            Tracking::Tool { tool, .. } => (tool.owner(), Some(tool.name())),
            Tracking::Read { addon, .. } => (addon.as_str(), None),
        };
        self.record_event(&Event::InputRequired { addon, tool });
    }

    pub(super) fn record(&mut self, summary: &Summary<'_>) {
        match self.tracking.take() {
            Some(Tracking::Tool { tool, observers }) => {
                self.shared.records.call(
                    self.info.identity.clone(),
                    tool,
                    summary,
                    self.excerpt.take(),
                );
                if let Some(observers) = observers {
                    observers.notify(summary);
                }
            }
            Some(Tracking::Read { addon, method }) => self.record_event(&Event::Read {
                addon: &addon,
                method,
                outcome: summary.outcome.label(),
                redacted: summary.masked > 0,
                masked: (summary.masked > 0).then_some(summary.masked),
            }),
            None => {}
        }
    }

    /// Records an event as the doing of this call's caller.
    pub(crate) fn record_event(&self, event: &Event<'_>) {
        self.shared.records.request_event(
            self.info.identity.clone(),
            event,
            self.excerpt.as_deref(),
        );
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.tracking.is_some() {
            let took = self.info.started.elapsed();
            let outcome = Outcome::Cancelled;
            self.record(&Summary { outcome, answer: None, masked: 0, took });
        }
    }
}
