//! A request on its way to an extension, and the one place where it ends.
//!
//! Whatever ends a call hands an [`Ending`] to [`Call::end`]. That masks and checks what the
//! extension said, sends it to the caller, and records the call. Across eras that caller is a
//! stand-in, and `pipeline::bridge` translates what it was sent.

mod asked;
pub(crate) mod denials;
mod ending;
mod excerpt;
pub(crate) mod masks;
mod progress;
pub(crate) mod questions;
mod record;
mod refused;
mod sanitize;
mod task;

use std::rc::Rc;

use stockade_mcp::message::Request;
use stockade_redact::Redactor;
use tokio::time::Instant;

pub(crate) use self::asked::{Asked, outside_any_string};
pub(crate) use self::ending::{Ending, Origin};
use self::progress::OwnProgress;
use self::record::Tracking;
use self::sanitize::{Form, Kind, RequestInfo, sanitize};
pub(crate) use self::task::{CallsTask, OnStart, StartedTask, TaskTerms};
use crate::client::{Caller, OpenRequest};
use crate::flow::{Answer, asks_only_for_roots};
use crate::shared::Shared;

/// A call that is dropped before it has ended was cancelled.
pub(crate) struct Call {
    shared: Rc<Shared>,
    request: OpenRequest,
    /// The caller's own id for the request, as raw JSON.
    id: Box<str>,
    info: RequestInfo,
    /// Set once the request may reach its extension. From then on, it is recorded however it ends.
    tracking: Option<Tracking>,
    /// Of the arguments, if the record is to have one.
    excerpt: Option<Box<str>>,
    resend: Option<Resend>,
    task: Option<Box<CallsTask>>,
    pub(crate) progress: OwnProgress,
    on_input_required: Option<OnInputRequired>,
    /// Set once a request goes to an extension whose answer is private or untrusted.
    answer: Option<Answer>,
}

/// Takes a call that a remote addon has turned away through the pipeline again.
pub(crate) type Resend = Box<dyn FnOnce(Call)>;

/// Is shown the result with which a modern client is asked to make its call again.
pub(crate) type OnInputRequired = Box<dyn FnOnce(&str)>;

impl Call {
    pub(crate) fn new(shared: &Rc<Shared>, caller: &Rc<Caller>, request: &Request<'_>) -> Self {
        Self {
            shared: Rc::clone(shared),
            request: OpenRequest::new(caller),
            id: request.id.into(),
            info: RequestInfo {
                identity: caller.identity(),
                kind: Kind::of(&request.method),
                started: Instant::now(),
                uri_prefix: None,
                asked: Asked::default(),
            },
            tracking: None,
            excerpt: shared
                .records
                .has_arguments()
                .then(|| excerpt::of(request, &[&shared.redactor()])),
            resend: None,
            task: None,
            progress: OwnProgress::default(),
            on_input_required: None,
            answer: None,
        }
    }

    pub(crate) fn caller(&self) -> &Rc<Caller> {
        self.request.caller()
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn started(&self) -> Instant {
        self.info.started
    }

    pub(crate) fn asked(&self) -> &Asked {
        &self.info.asked
    }

    pub(crate) fn set_asked(&mut self, asked: Asked) {
        self.info.asked = asked;
    }

    /// Makes the excerpt again, with the secrets that only a running addon's redactor knows.
    pub(crate) fn mask_excerpt_with(&mut self, addons: &Redactor, request: &Request<'_>) {
        if self.excerpt.is_some() {
            self.excerpt = Some(excerpt::of(request, &[addons, &self.shared.redactor()]));
        }
    }

    pub(crate) fn set_resend(&mut self, resend: Resend) {
        self.resend = Some(resend);
    }

    pub(crate) fn take_resend(&mut self) -> Option<Resend> {
        self.resend.take()
    }

    pub(crate) fn set_on_input_required(&mut self, on_input_required: OnInputRequired) {
        self.on_input_required = Some(on_input_required);
    }

    /// Notes that the caller has been sent this result, which asks for input.
    pub(crate) fn note_input_required(&mut self, result: &str) {
        if let Some(on_input_required) = self.on_input_required.take()
            && !self.caller().is_stand_in
        {
            on_input_required(result);
        }
    }

    /// Keeps the answer that is expected already, if there is no other.
    pub(crate) fn expect_answer(&mut self, answer: Option<Answer>) {
        if answer.is_some() {
            self.answer = answer;
        }
    }

    /// Tells the flow rule that the caller is about to get something that the extension has said.
    pub(crate) fn note_answer(&self, redactor: Option<&Redactor>) {
        if let Some(answer) = &self.answer {
            answer.note(&self.shared, &self.caller().client.session, redactor);
        }
    }

    fn note_ending(&self, ending: &Ending<'_>) {
        match ending {
            Ending::Refused(_) => {}
            Ending::AddonAnswered(response, _)
                if response.flags.may_ask && asks_only_for_roots(response.reply.json()) => {}
            Ending::AddonAnswered(response, origin) if response.is_failure() => {
                if let Some(answer) = &self.answer {
                    let session = &self.caller().client.session;
                    answer.without_path().note(&self.shared, session, origin.redactor);
                }
            }
            Ending::AddonAnswered(_, origin) => self.note_answer(origin.redactor),
            _ => self.note_answer(None),
        }
    }

    /// Leaves the time so far out of the call's duration.
    pub(crate) fn restart_clock(&mut self) {
        self.info.started = Instant::now();
    }

    /// Has the addresses of resources in the answer prefixed.
    pub(crate) fn prefix_uris(&mut self, prefix: Option<Rc<str>>) {
        self.info.uri_prefix = prefix;
    }

    /// Has the answer go to a stand-in, which passes it on to the caller.
    pub(crate) fn redirect(&mut self, stand_in: &Rc<Caller>) {
        self.request = OpenRequest::new(stand_in);
    }

    /// Drops a request that only carries on an earlier call, which is recorded in its place.
    pub(crate) fn discard_unrecorded(mut self) {
        self.tracking = None;
    }

    /// Has a task carry on with the call. If the caller cancels the request, the task is dropped.
    pub(crate) fn continue_in_task(self, work: impl AsyncFnOnce(Self) + 'static) {
        let tasks = Rc::clone(&self.caller().tasks);
        let id = self.id.clone();
        tasks.spawn(&id, async move { work(self).await });
    }

    pub(crate) fn end(mut self, ending: Ending<'_>) {
        self.note_ending(&ending);
        if let Ending::Refused(refusal) = &ending {
            self.record_refusal(refusal);
        }
        let sanitized = sanitize(&self.shared, &self.info, ending);
        match sanitized.form() {
            Form::Own => self.caller().respond(&self.id, sanitized.reply()),
            Form::Relayed(wrapping) => self.caller().relay(&self.id, sanitized.reply(), wrapping),
        }
        match sanitized.summary(self.info.started.elapsed()) {
            Some(summary) => self.record(&summary),
            None => {
                self.note_input_required(sanitized.reply().json());
                self.record_input_required();
            }
        }
    }
}
