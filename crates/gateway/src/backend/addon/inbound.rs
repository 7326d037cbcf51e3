//! What an addon writes on its standard output.

use std::borrow::Cow;

use stockade_json::Object;
use stockade_mcp::message::{Body, Broken, Message};
use stockade_mcp::revision::Era;
use stockade_mcp::tool::is_error_result;
use stockade_mcp::translate::{Level, is_interim};
use stockade_mcp::{code, uri, write};
use stockade_store::Outcome;
use tokio::time::Instant;

use super::calls::Call;
use super::session::Session;
use crate::client::error_json;
use crate::pipe::Reader;

/// Enough of a stray line to recognise it, and any secret that starts in the part that is kept.
const LONGEST_STRAY: usize = 32 * 1024;

impl Session<'_> {
    /// Returns at the end of the addon's output.
    pub(super) async fn read_all(&self, reader: &mut Reader) {
        loop {
            let is_open = reader.fill().await;
            let (mut strays, mut has_answered, mut had_lines) = (Vec::new(), false, false);
            while let Some(line) = reader.lines.next_line() {
                had_lines = true;
                match line.and_then(|line| parse_past_banner(line, &mut strays)) {
                    Ok(message) => has_answered |= self.handle(&message, &mut strays),
                    Err(broken) => self.handle_broken(&broken),
                }
            }
            if !strays.is_empty() {
                self.log.write("stdout", &strays);
            }
            // An addon that only makes noise must leave the thread to the others.
            if !strays.is_empty() || had_lines && !has_answered {
                tokio::task::yield_now().await;
            }
            if !is_open {
                return;
            }
            // Answers must not pile up for a client that has stopped reading. One of several must not
            // hold up the rest, and has room for one answer on each of its connections.
            if let Some(client) = self.addon.shared.sole.get().filter(|_| had_lines) {
                client.outbox.drained_to(self.addon.shared.message_limit()).await;
            }
            if self.outbox.len() > 4 * self.addon.shared.message_limit() {
                self.outbox.drained_to(0).await;
            }
        }
    }

    /// Returns whether it answered a call.
    fn handle(&self, message: &Message<'_>, to_log: &mut Vec<u8>) -> bool {
        let (addon, text) = (self.addon, message.text);
        match &message.body {
            Body::Response { id, outcome } => return self.deliver(text, id, *outcome).is_some(),
            Body::Request { id, method, .. } if method == "ping" => {
                self.outbox.push(|out| write::result(out, id, "{}"))
            }
            Body::Request { id, method, .. } => self.put_question(id, method, &self.masked(text)),
            Body::Notification { method, params } => match method
                .strip_prefix("notifications/")
                .unwrap_or_default()
            {
                "progress" => {
                    _ = params.progress_token.and_then(|token| self.pass_progress(text, token))
                }
                "cancelled" => {
                    params.request_id.into_iter().for_each(|id| self.withdraw_questions(Some(id)))
                }
                "tools/list_changed" | "prompts/list_changed" => self.lists_changed.notify_one(),
                "resources/list_changed" => {
                    addon.shared.resource_changes.update(|count| count + 1);
                    addon.shared.lists_changed.notify_one();
                }
                "resources/updated" => self.pass_update(&self.masked(text)),
                "elicitation/complete" => {
                    let client = addon.addressee().filter(|client| !client.is_stand_in);
                    client
                        .into_iter()
                        .for_each(|client| addon.pass_to(&client, &self.masked(text)));
                }
                "message" => {
                    if text.len() <= LONGEST_STRAY {
                        to_log.extend(self.log.redactor.json(text).bytes().chain([b'\n']));
                    }
                    let level = params.level.and_then(Level::parse);
                    let client = addon.addressee().filter(|client| {
                        client.stated().log_level.is_some_and(|least| level >= Some(least))
                    });
                    client
                        .into_iter()
                        .for_each(|client| addon.pass_to(&client, &self.masked(text)));
                }
                _ => {}
            },
        }
        false
    }

    fn deliver(&self, text: &str, id: &str, outcome: Result<&str, &str>) -> Option<()> {
        let (addon, own_id) = (self.addon, own_id(id)?);
        let (Ok(body) | Err(body)) = outcome;
        let Some(mut call) = addon.calls.borrow_mut().remove(&own_id) else {
            self.deliver_own(own_id, outcome);
            return None;
        };
        let mut masked = self.masked(body);
        let is_masked = matches!(masked, Cow::Owned(_));
        if is_masked {
            addon.shared.note_masks(&addon.server.id(), &masked);
            masked = with_opaque_parts_of(body, &masked).into();
        }
        let is_final = call.caller.0.era == Era::Legacy || outcome.is_err() || !is_interim(&masked);
        match self.shaped(&call, outcome.is_ok(), is_final, &masked) {
            Ok(None) => {}
            Ok(Some(shaped)) => masked = shaped.into(),
            Err(why) => {
                addon.fail([call], &why);
                return Some(());
            }
        }
        if !is_final {
            (call.purpose.tool, call.purpose.after) = (None, None);
        }
        let failed = outcome.is_err() || is_error_result(body);
        if let Some(noted) =
            failed.then(|| addon.with_note(&masked, outcome.is_ok(), call.arrived)).flatten()
        {
            masked = noted.into();
        }
        let client = &call.caller.0;
        let fitted = client.fitted(&masked);
        client
            .outbox
            .push(|out| write::spliced(out, text, &mut [(id, &*call.id), (body, &fitted)]));
        addon.finish(call, if failed { Outcome::Error } else { Outcome::Ok }, &masked, is_masked);
        addon.crashes.take();
        Some(())
    }

    /// A result or an error, if the gateway has a reason to change it. The error is why it fails.
    fn shaped(
        &self,
        call: &Call,
        is_result: bool,
        is_final: bool,
        body: &str,
    ) -> Result<Option<String>, String> {
        if !is_final {
            return self.addon.vet_interim(body).map(Some);
        }
        if is_result {
            return Ok(call
                .purpose
                .uri_prefix
                .as_ref()
                .and_then(|prefix| uri::prefixed_result(body, prefix)));
        }
        let label =
            |wanted: &mut Object<'_>| drop(self.addon.vet_question("elicitation/create", wanted));
        match code::of(body) {
            Some(code::LEGACY_URL_ELICITATION) => Ok(Some(Object::edited(body, |error| {
                error.edit("data", |data| data.edit_each("elicitations", label))
            }))),
            // A remote addon's call that could not be made fails as a local one's does.
            Some(code::HTTP_REFUSED..=code::GATEWAY_FAILED) => Err(format!(
                "failed: {}",
                Object::parse(body)
                    .ok()
                    .and_then(|error| error.string("message"))
                    .unwrap_or_default()
            )),
            _ => Ok(None),
        }
    }

    fn deliver_own(&self, id: u64, outcome: Result<&str, &str>) {
        let was_listening =
            self.addon.ready.borrow().as_ref().is_some_and(|link| link.listening.get() == Some(id));
        if was_listening
            && outcome.err().is_none_or(|error| code::of(error) == Some(code::GATEWAY_FAILED))
        {
            self.listening_ended.notify_one();
        } else if let Some(asked) = self.asked.borrow_mut().remove(&id) {
            let _ = asked.send(outcome.map(Into::into).map_err(Into::into));
        }
    }

    fn pass_progress(&self, text: &str, token: &str) -> Option<()> {
        let mut calls = self.addon.calls.borrow_mut();
        let call = calls.get_mut(&own_id(token)?)?;
        let own_token = call.progress_token.as_deref()?;
        // Masked before the caller's own token goes in, which must come back as it was.
        let masked = self.masked(text);
        let Body::Notification { params, .. } = Message::parse(masked.as_bytes()).ok()?.body else {
            return None;
        };
        let (token, limit) = (params.progress_token?, self.addon.shared.message_limit());
        call.caller
            .0
            .outbox
            .offer(limit, |out| write::spliced(out, &masked, &mut [(token, own_token)]));
        call.deadline = call.deadline.max(Instant::now() + self.addon.deadlines.get().call);
        Some(())
    }

    fn pass_update(&self, text: &str) {
        let message = Object::parse(text).unwrap_or_default();
        let mut params =
            message.get("params").and_then(|json| Object::parse(json).ok()).unwrap_or_default();
        // It may name the gateway's own subscription.
        params.remove("_meta");
        self.addon
            .shared
            .listeners()
            .iter()
            .for_each(|listener| listener.resource_updated(self.addon.name(), &params));
    }

    fn handle_broken(&self, broken: &Broken) {
        let Some(id) = broken.id.as_deref().filter(|_| !broken.is_request).and_then(own_id) else {
            return;
        };
        let why = format!("gave an answer that {}", broken.fault);
        self.addon.fail(self.addon.calls.borrow_mut().remove(&id), &why);
        if let Some(asked) = self.asked.borrow_mut().remove(&id) {
            let _ = asked.send(Err(error_json(broken.fault.code(), &format!("it {why}"))));
        }
    }

    pub(super) fn masked<'t>(&self, json: &'t str) -> Cow<'t, str> {
        if self.redacts { self.log.redactor.json(json) } else { json.into() }
    }
}

/// These look like secrets and go only back to the addon, to which a masked one would be no use.
fn with_opaque_parts_of(original: &str, masked: &str) -> String {
    const OPAQUE: [&str; 2] = ["requestState", "nextCursor"];
    let Some(original) = OPAQUE
        .iter()
        .any(|key| masked.contains(key))
        .then(|| Object::parse(original).ok())
        .flatten()
    else {
        return masked.to_owned();
    };
    Object::edited(masked, |masked| {
        original
            .members()
            .filter(|(key, _)| OPAQUE.contains(key))
            .for_each(|(key, value)| masked.set(key, value))
    })
}

/// Some servers echo a number back as a string.
fn own_id(raw: &str) -> Option<u64> {
    raw.trim_matches('"').parse().ok()
}

/// A banner, or a colour code, that has no line end of its own runs into the next message.
fn parse_past_banner<'a>(line: &'a [u8], strays: &mut Vec<u8>) -> Result<Message<'a>, Broken> {
    Message::parse(line).or_else(|broken| {
        let start = line.windows(2).position(|pair| pair == b"{\"").filter(|start| *start > 0);
        let rest = start.and_then(|start| Some((start, Message::parse(&line[start..]).ok()?)));
        // A server that logs its own traffic would otherwise seem to send requests.
        let answer = rest.filter(|(_, message)| matches!(message.body, Body::Response { .. }));
        let stray = &line[..answer.as_ref().map_or(line.len(), |(start, _)| *start)];
        strays.extend(stray.iter().take(LONGEST_STRAY).chain(b"\n"));
        answer.map(|(_, message)| message).ok_or(broken)
    })
}
