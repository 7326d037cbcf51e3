//! Turns the ending of a call into what its caller may see.
//!
//! Masking comes first and the checks second, so that the checks read the very text that is sent.

use std::borrow::Cow;
use std::fmt::Display;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use stockade_json::Object;
use stockade_launch::{FailureKind, PluginOutcome};
use stockade_mcp::message::{Response, Wrapping};
use stockade_mcp::reply::Reply;
use stockade_mcp::{code, translate, uri};
use stockade_store::Outcome;
use stockade_store::audit::Identity;
use stockade_types::PluginName;
use tokio::time::Instant;

use super::asked::Asked;
use super::denials::Failed;
use super::ending::{Ending, Origin};
use super::{denials, masks, questions};
use crate::failure::{AddonFailure, addon_message};
use crate::records::Summary;
use crate::shared::Shared;

/// What sanitizing needs to know about the request.
pub(super) struct RequestInfo {
    pub(super) identity: Identity,
    pub(super) kind: Kind,
    pub(super) started: Instant,
    pub(super) uri_prefix: Option<Rc<str>>,
    pub(super) asked: Asked,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    ToolCall,
    /// For a prompt or a resource.
    Read {
        method: &'static str,
    },
    List,
    Other,
}

impl Kind {
    pub(super) fn of(method: &str) -> Self {
        match method {
            "tools/call" => Self::ToolCall,
            "prompts/get" => Self::Read { method: "prompts/get" },
            "resources/read" => Self::Read { method: "resources/read" },
            "resources/list" | "resources/templates/list" => Self::List,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    /// The gateway has worded the reply, in the legacy era's form.
    Own,
    /// The reply is an addon's, in the caller's era. The addon's own text around the reply is kept
    /// only if nothing in that text needs masking.
    Relayed(Option<Wrapping<'a>>),
}

/// A reply that has passed masking and the checks on questions. Only [`sanitize`] makes one.
pub(super) struct Sanitized<'a> {
    reply: Reply<'a>,
    form: Form<'a>,
    /// `None` if the reply asks for input, so that the call is not over.
    outcome: Option<Outcome>,
    masked_count: u32,
}

impl Sanitized<'_> {
    pub(super) fn reply(&self) -> &Reply<'_> {
        &self.reply
    }

    pub(super) fn form(&self) -> Form<'_> {
        self.form
    }

    /// `None` if the call is not over.
    pub(super) fn summary(&self, took: Duration) -> Option<Summary<'_>> {
        let outcome = self.outcome?;
        // The text of a failure is the gateway's, and not an answer of the tool.
        let answer = if outcome == Outcome::Failed { None } else { Some(self.reply.json()) };
        Some(Summary { outcome, answer, masked: self.masked_count, took })
    }

    /// A reply that the gateway has worded.
    fn own(reply: Reply<'static>, outcome: Outcome) -> Self {
        Self { reply, form: Form::Own, outcome: Some(outcome), masked_count: 0 }
    }
}

pub(super) fn sanitize<'a>(
    shared: &Shared,
    info: &RequestInfo,
    ending: Ending<'a>,
) -> Sanitized<'a> {
    match ending {
        Ending::AddonAnswered(response, origin) => {
            match addon_answer(shared, info, response, &origin) {
                Ok(sanitized) => sanitized,
                Err(why) => failure(info, addon_message(&origin.entry.name, &why)),
            }
        }
        Ending::AddonFailed(addon, why) => {
            // The message may quote the addon's log, which is masked.
            let failure = failure(info, addon_message(addon, why));
            masks::remember(shared, "", failure.reply.json());
            failure
        }
        Ending::PluginRan(plugin, run) => plugin_answer(shared, plugin, run),
        Ending::ConsoleAnswered(answer) => console_answer(answer),
        Ending::Refused(refusal) if refusal.is_invalid_params() => {
            Sanitized::own(Reply::error(code::INVALID_PARAMS, refusal), Outcome::Failed)
        }
        Ending::Refused(refusal) => failure(info, refusal),
    }
}

fn failure(info: &RequestInfo, message: impl Display) -> Sanitized<'static> {
    let reply = match info.kind {
        Kind::ToolCall => Reply::tool_error(message),
        Kind::Read { .. } | Kind::List | Kind::Other => Reply::error(code::GATEWAY_FAILED, message),
    };
    Sanitized::own(reply, Outcome::Failed)
}

fn addon_answer<'a>(
    shared: &Shared,
    info: &RequestInfo,
    response: &'a Response<'a>,
    origin: &Origin<'_>,
) -> Result<Sanitized<'a>, AddonFailure> {
    let unmasked = response.reply.json();
    let masked = match origin.redactor {
        Some(redactor) => redactor.json(unmasked),
        None => unmasked.into(),
    };
    let was_masked = matches!(masked, Cow::Owned(_));
    let masked_count =
        if was_masked { masks::remember_and_count(shared, unmasked, &masked) } else { 0 };

    let mut requires_input = false;
    let mut reply = match response.reply {
        Reply::Error(_) => Reply::Error(checked_error(masked, origin)?),
        Reply::Result(_) if !response.flags.may_ask => Reply::Result(masked),
        Reply::Result(_) => {
            let checked = questions::check_result(origin.entry, origin.era, &masked)?;
            requires_input = translate::requires_input(&checked);
            Reply::result(checked.to_string())
        }
    };

    if let Reply::Result(result) = &mut reply {
        if was_masked && requires_input {
            restore_opaque_string(result, unmasked, "requestState");
        } else if was_masked && info.kind == Kind::List {
            restore_opaque_string(result, unmasked, "nextCursor");
        }
        if let Some(confined) = crate::apps::confined(shared, origin.entry, result) {
            *result = confined.into();
        }
        if let Some(prefix) = &info.uri_prefix
            && !requires_input
            && let Some(prefixed) = uri::prefixed_result(result, prefix)
        {
            *result = prefixed.into();
        }
    }

    let is_error = response.is_failure();
    if !requires_input && let Some(note) = denial_note(shared, info, origin, &reply, is_error) {
        reply = denials::append(&reply, &note);
    }
    let outcome = match (requires_input, is_error) {
        (true, _) => None,
        (false, true) => Some(Outcome::Error),
        (false, false) => Some(Outcome::Ok),
    };
    let wrapping = response.wrapping.filter(|wrapping| !holds_a_secret(wrapping, origin));
    Ok(Sanitized { reply, form: Form::Relayed(wrapping), outcome, masked_count })
}

fn denial_note(
    shared: &Shared,
    info: &RequestInfo,
    origin: &Origin<'_>,
    reply: &Reply<'_>,
    is_error: bool,
) -> Option<String> {
    let since = info.started;
    let kind = if is_error && origin.denials.can_explain() {
        FailureKind::Error
    } else if info.kind == Kind::ToolCall
        && origin.denials.may_report_failure(reply.json(), since.into_std())
    {
        FailureKind::Unflagged
    } else {
        return None;
    };
    let answer = denials::text_of(reply);
    let log = (origin.logged_since)(since);
    let identity = info.identity.clone();
    let failed = Failed { identity, kind, since, asked: &info.asked, answer: &answer, log: &log };
    denials::note(shared, origin.entry, origin.denials, &failed)
}

fn holds_a_secret(wrapping: &Wrapping<'_>, origin: &Origin<'_>) -> bool {
    match origin.redactor {
        Some(redactor) if wrapping.has_extras => {
            matches!(redactor.json(&wrapping.without_reply()), Cow::Owned(_))
        }
        _ => false,
    }
}

fn checked_error<'a>(
    error: Cow<'a, str>,
    origin: &Origin<'_>,
) -> Result<Cow<'a, str>, AddonFailure> {
    // A request that did not reach a remote addon fails as a local addon's call does.
    if code::of(&error).is_some_and(code::is_stockades) {
        let message = Object::parse(&error).ok().and_then(|error| error.string("message"));
        return Err(AddonFailure::Unreachable { message: message.unwrap_or_default() });
    }
    match questions::check_error(origin.entry, &error)? {
        Some(labelled) => Ok(labelled.into()),
        None => Ok(error),
    }
}

/// Undoes the masking of one string that a client only hands back to the addon. Such a string often
/// looks like a secret, and a masked one would be of no use to the addon.
fn restore_opaque_string(masked: &mut Cow<'_, str>, unmasked: &str, key: &str) {
    let unmasked = Object::parse(unmasked).unwrap_or_default();
    if let Some(value) = unmasked.get(key)
        && value.starts_with('"')
    {
        *masked = Object::edited(masked, |result| result.set(key, value)).into();
    }
}

fn plugin_answer(shared: &Shared, plugin: &PluginName, run: &PluginOutcome) -> Sanitized<'static> {
    let (outcome, text, was_masked) = match &run.failure {
        None => {
            let stdout = run.masked_stdout();
            let was_masked = matches!(stdout, Cow::Owned(_));
            (Outcome::Ok, stdout, was_masked)
        }
        Some(failure) => {
            let message = format!("stockade: plugin `{plugin}` {failure}");
            (Outcome::Error, message.into(), failure.was_masked())
        }
    };
    let content = json!([{ "type": "text", "text": text }]);
    let result = json!({ "content": content, "isError": outcome != Outcome::Ok }).to_string();
    let masked_count = if was_masked { masks::remember_and_count(shared, "", &result) } else { 0 };
    Sanitized { masked_count, ..Sanitized::own(Reply::result(result), outcome) }
}

/// The console's answers are not masked. They hold nothing from a locked file but single bits, and
/// masking would destroy their handles.
fn console_answer(answer: Result<Value, Value>) -> Sanitized<'static> {
    let (outcome, content) = match answer {
        Ok(content) => (Outcome::Ok, content),
        Err(refusal) => (Outcome::Error, refusal),
    };
    let result = json!({
        "content": [{ "type": "text", "text": content.to_string() }],
        "structuredContent": content,
        "isError": outcome != Outcome::Ok,
    });
    Sanitized::own(Reply::result(result.to_string()), outcome)
}
