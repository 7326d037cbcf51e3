//! The flow rule: once a session has had a private answer and an untrusted one, an outward request
//! is recorded, held or refused.
//!
//! [`judge`] looks at a request before it goes to its extension. A request that goes ahead carries
//! an [`Answer`], which is noted in the session's state before the client gets anything of it.

mod answer;
mod labels;
mod memory;
mod places;
mod source;
mod story;

use std::hash::{DefaultHasher, Hash, Hasher};

use stockade_mcp::message::Request;
use stockade_policy::flow::{FlowMode, Label};
use stockade_policy::rules::Rules;

pub(crate) use self::answer::{Answer, asks_only_for_roots};
pub(crate) use self::labels::{Callee, QUESTION, Requests, SUBSCRIPTION, ToolLabels};
pub(crate) use self::memory::Memory;
use self::memory::State;
pub(crate) use self::places::LazyPlaces;
use self::places::Places;
pub(crate) use self::source::Source;
pub(crate) use self::story::Blocked;
use self::story::Story;
use crate::client::Caller;
use crate::records::{Event, Subject};
use crate::shared::Shared;

/// What the rule wants for a request that meets it, unless that is only a record.
pub(crate) enum Verdict {
    Ask { story: String },
    Block(Box<Blocked>),
}

/// `None` lets the request go ahead. A request that has waited must be judged again.
pub(crate) fn judge(
    shared: &Shared,
    rules: &Rules,
    caller: &Caller,
    callee: &Callee<'_>,
    request: &Request<'_>,
    places: &LazyPlaces,
) -> Option<Verdict> {
    if !callee.labels(shared, rules).always.has(Label::Outward) {
        return None;
    }
    let mode = rules.flow_mode();
    // A trial serves one addon to a command of Stockade's, and keeps nothing.
    if mode == FlowMode::Off || shared.is_trial() {
        return None;
    }
    let session = &caller.client.session;
    let state = session.flow.read(shared, session, mode);
    let sources = match &*state {
        State::Clean => return None,
        State::Lost { .. } if mode == FlowMode::Warn => return None,
        State::Lost { cause } => Err(cause.as_str()),
        State::Met(sources) => Ok(sources),
    };

    let places = places.get(request, mode).map(|places| &**places);
    let mut hasher = DefaultHasher::new();
    let tool = callee.definition();
    (mode as u8, state.stamp(), &tool.full_name, places.and_then(Places::host)).hash(&mut hasher);
    let is_new = session.flow.note_story(hasher.finish());
    if mode == FlowMode::Warn && !is_new {
        return None;
    }

    let story = Story::new(&shared.redactor(), sources, callee, places);
    let message = story.to_string();
    if is_new {
        let event = Event::Flow {
            extension: Subject::new(callee.kind(), tool.id.owner()),
            tool: tool.id.name(),
            mode,
            message: &message,
            untrusted: sources.ok().map(|sources| &sources.untrusted),
            private: sources.ok().map(|sources| &sources.private),
            to: story.host(),
        };
        shared.records.event(caller.identity(), &event);
    }
    match mode {
        FlowMode::Off | FlowMode::Warn => None,
        FlowMode::Ask if callee.can_wait() => Some(Verdict::Ask { story: message }),
        FlowMode::Ask | FlowMode::Block => Some(Verdict::Block(Box::new(Blocked {
            kind: callee.kind(),
            owner: tool.id.owner().to_owned(),
            tool: tool.full_name.clone(),
            story: message,
            is_state_lost: sources.is_err(),
            is_required: rules.required_flow_mode() == mode,
            could_ask: callee.can_wait(),
        }))),
    }
}
