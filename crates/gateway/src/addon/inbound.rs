//! What an addon writes on its standard output.

use std::borrow::Cow;
use std::rc::Rc;

use serde_json::value::RawValue;
use stockade_mcp::message::{Body, Broken, Message};
use stockade_mcp::tool::is_error_result;
use stockade_mcp::{code, write};
use stockade_store::Outcome;
use tokio::time::Instant;

use super::session::Session;
use crate::client::Client;
use crate::pipe::Reader;

/// Enough of a stray line to recognise it, and any secret that starts in the part that is kept.
const LONGEST_STRAY: usize = 32 * 1024;

impl Session<'_> {
    /// Returns at the end of the addon's output.
    pub(super) async fn read_all(&self, reader: &mut Reader) {
        loop {
            let is_open = reader.fill().await;
            let (mut strays, mut recipient, mut had_lines) = (Vec::new(), None, false);
            while let Some(line) = reader.lines.next_line() {
                had_lines = true;
                match line.and_then(|line| parse_past_banner(line, &mut strays)) {
                    Ok(message) => recipient = self.handle(&message, &mut strays).or(recipient),
                    Err(broken) => self.handle_broken(&broken),
                }
            }
            if !strays.is_empty() {
                self.log.write("stdout", &strays);
            }
            // An addon that only makes noise must leave the thread to the others.
            if !strays.is_empty() || had_lines && recipient.is_none() {
                tokio::task::yield_now().await;
            }
            if !is_open {
                return;
            }
            // Answers must not pile up for a client that has stopped reading.
            if let Some(client) = recipient {
                client.outbox.drained_to(self.addon.shared.message_limit()).await;
            }
            if self.outbox.len() > 4 * self.addon.shared.message_limit() {
                self.outbox.drained_to(0).await;
            }
        }
    }

    /// Returns the client that something was passed on to.
    fn handle(&self, message: &Message<'_>, to_log: &mut Vec<u8>) -> Option<Rc<Client>> {
        match &message.body {
            Body::Response { id, outcome } => return self.deliver(message.text, id, *outcome),
            Body::Notification { method, params } => match &**method {
                "notifications/progress" => {
                    return self.pass_progress(message.text, params.progress_token?);
                }
                "notifications/tools/list_changed" => self.tools_changed.notify_one(),
                "notifications/message" if message.text.len() <= LONGEST_STRAY => {
                    to_log.extend(self.log.redactor.json(message.text).bytes().chain([b'\n']));
                }
                _ => {}
            },
            Body::Request { id, method, .. } => self.outbox.push(|out| match &**method {
                "ping" => write::result(out, id, "{}"),
                _ => write::error(out, id, code::METHOD_NOT_FOUND, "Method not found"),
            }),
        }
        None
    }

    fn deliver(&self, text: &str, id: &str, outcome: Result<&str, &str>) -> Option<Rc<Client>> {
        let own_id = own_id(id)?;
        let (Ok(body) | Err(body)) = outcome;
        let Some(call) = self.addon.calls.borrow_mut().remove(&own_id) else {
            let reply = outcome
                .map(|result| self.masked(result).into())
                .map_err(|error| self.masked(error).into());
            let _ = self.asked.borrow_mut().remove(&own_id)?.send(reply);
            return None;
        };
        let client = Rc::clone(&call.caller.0);
        let masked = self.masked(body);
        let is_masked = matches!(masked, Cow::Owned(_));
        if is_masked {
            self.addon.shared.note_masks(self.addon.name(), &masked);
        }
        let mut replacements = [(id, &*call.id), (body, &masked)];
        client.outbox.push(|out| write::spliced(out, text, &mut replacements));
        let failed = outcome.is_err() || is_error_result(body);
        self.addon.finish(
            call,
            if failed { Outcome::Error } else { Outcome::Ok },
            &masked,
            is_masked,
        );
        self.addon.crashes.take();
        Some(client)
    }

    fn pass_progress(&self, text: &str, token: &RawValue) -> Option<Rc<Client>> {
        let mut calls = self.addon.calls.borrow_mut();
        let call = calls.get_mut(&own_id(token.get())?)?;
        let own_token = call.progress_token.as_deref()?;
        // Masked before the caller's own token goes in, which must come back as it was.
        let masked = self.masked(text);
        let Body::Notification { params, .. } = Message::parse(masked.as_bytes()).ok()?.body else {
            return None;
        };
        let token = params.progress_token?.get();
        call.caller.0.outbox.push(|out| write::spliced(out, &masked, &mut [(token, own_token)]));
        call.deadline = Instant::now() + self.addon.deadlines.get().call;
        Some(Rc::clone(&call.caller.0))
    }

    fn handle_broken(&self, broken: &Broken) {
        let Some(id) = broken.id.as_deref().filter(|_| !broken.is_request).and_then(own_id) else {
            return;
        };
        let why = format!("gave an answer that {}", broken.fault);
        self.addon.fail(self.addon.calls.borrow_mut().remove(&id), &why);
        if let Some(asked) = self.asked.borrow_mut().remove(&id) {
            let _ = asked.send(Err(format!("it {why}")));
        }
    }

    fn masked<'t>(&self, json: &'t str) -> Cow<'t, str> {
        if self.redacts { self.log.redactor.json(json) } else { json.into() }
    }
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
