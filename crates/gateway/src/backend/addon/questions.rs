//! What an addon asks of a client: its roots, its user's input, or its model's words.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use stockade_json::Object;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, write};
use tokio::time::{Instant, timeout};

use super::Addon;
use super::session::Session;
use crate::client::{Client, error_json};
use crate::peer::Peer;

/// How long a question may wait for a person.
pub(crate) const HUMAN_PATIENCE: Duration = Duration::from_secs(10 * 60);
/// How long an addon may go on with a call that has ended.
const LINGERING: Duration = Duration::from_secs(30);
const MOST_OPEN_QUESTIONS: usize = 64;

impl Addon {
    /// A client's capabilities, without those that the addon may not use or the gateway cannot route.
    pub(crate) fn may_know(&self, capabilities: &Value) -> Value {
        let mut known = capabilities.as_object().cloned().unwrap_or_default();
        known.retain(|name, _| {
            name != "tasks" && (name != "sampling" || self.server.allow_sampling)
        });
        if let Some(Value::Object(extensions)) = known.get_mut("extensions") {
            extensions.retain(|name, _| name == "io.modelcontextprotocol/ui");
        }
        known.into()
    }

    /// A legacy addon is told once. Where clients may differ, it is told of all, and a question
    /// that its client cannot take is refused.
    pub(super) fn announced_capabilities(&self) -> Value {
        match self.shared.sole_session() {
            Some(sole) => self.may_know(&sole.stated().capabilities),
            None => self.may_know(
                &json!({ "roots": {}, "sampling": {}, "elicitation": { "form": {}, "url": {} } }),
            ),
        }
    }

    /// Prepares a question's parameters for the client. The error says why it is not put.
    pub(super) fn vet_question(&self, method: &str, params: &mut Object<'_>) -> Result<(), String> {
        match method {
            "roots/list" => {}
            "sampling/createMessage" if self.server.allow_sampling => {}
            "sampling/createMessage" => {
                return Err(
                    "may not use the client's model; add it again with --allow-sampling".to_owned()
                );
            }
            "elicitation/create" => {
                let own = params.string("message").unwrap_or_default();
                params.set("message", json!(format!("[addon {}] {own}", self.name())));
            }
            _ => return Err("asked for something that Stockade does not pass on".to_owned()),
        }
        Ok(())
    }

    /// For a modern addon's result that asks for input.
    pub(super) fn vet_interim(&self, result: &str) -> Result<String, String> {
        let (mut result, mut vetted) =
            (Object::parse(result).unwrap_or_default(), Object::default());
        for (key, wanted) in result
            .get("inputRequests")
            .and_then(|json| Object::parse(json).ok())
            .unwrap_or_default()
            .members()
        {
            let wanted = Object::parse(wanted).unwrap_or_default();
            let (method, mut params) = (
                wanted.string("method").unwrap_or_default(),
                wanted.get("params").and_then(|json| Object::parse(json).ok()).unwrap_or_default(),
            );
            self.vet_question(&method, &mut params)?;
            vetted.set(key, format!(r#"{{"method":{},"params":{params}}}"#, json!(method)));
        }
        if result.get("inputRequests").is_some() {
            result.set("inputRequests", vetted);
        }
        Ok(result.to_string())
    }

    pub(super) fn note_deserter(&self, peer: &Rc<Peer>) {
        let (mut deserters, now) = (self.deserters.borrow_mut(), Instant::now());
        deserters.retain(|(other, until)| *until > now && other.as_ptr() != Rc::as_ptr(peer));
        deserters.push((Rc::downgrade(peer), now + LINGERING));
    }

    pub(super) fn note_served(&self, peer: &Rc<Peer>, now: Instant) {
        let mut last = self.last_served.borrow_mut();
        if last[0].as_ref().is_some_and(|(other, _)| other.as_ptr() != Rc::as_ptr(peer)) {
            last.swap(0, 1);
        }
        last[0] = Some((Rc::downgrade(peer), now));
    }

    /// The client that something without a call's id is for. Every call that the addon may be
    /// working on has to be one peer's: those that are open, were dropped, or have just ended beside them.
    pub(super) fn addressee(&self) -> Option<Rc<Client>> {
        if let Some(sole) = self.shared.sole_session() {
            return Some(Rc::clone(sole));
        }
        let (calls, deserters, served) =
            (self.calls.borrow(), self.deserters.borrow(), self.last_served.borrow());
        let mut open = calls.values().rev().filter(|call| call.unsent.is_empty());
        let (newest, now) = (open.next()?, Instant::now());
        let dropped = deserters.iter().filter(|(_, until)| *until > now);
        let ended =
            served.iter().flatten().filter(|(_, at)| *at > newest.arrived && *at + LINGERING > now);
        let lingering = dropped.chain(ended).map(|(peer, _)| peer.as_ptr());
        let mut others = open.map(|call| Rc::as_ptr(&call.caller.0.peer)).chain(lingering);
        let client = &newest.caller.0;
        others.all(|other| other == Rc::as_ptr(&client.peer)).then(|| Rc::clone(client))
    }

    /// A call's time does not run while its client is being asked.
    fn set_deadlines(&self, of: &Rc<Peer>, patience: Duration) {
        let mut calls = self.calls.borrow_mut();
        calls
            .values_mut()
            .filter(|call| Rc::ptr_eq(&call.caller.0.peer, of))
            .for_each(|call| call.deadline = Instant::now() + patience);
        self.retimed.notify_one();
    }
}

impl Session<'_> {
    /// `text` is a legacy addon's request, already masked.
    pub(super) fn put_question(&self, id: &str, method: &str, text: &str) {
        let refuse = |code, why: &str| {
            self.outbox.push(|out| write::error(out, id, code, &self.addon.failure(why)))
        };
        let message = Object::parse(text).unwrap_or_default();
        let mut params =
            message.get("params").and_then(|json| Object::parse(json).ok()).unwrap_or_default();
        if let Err(why) = self.addon.vet_question(method, &mut params) {
            return refuse(code::METHOD_NOT_FOUND, &why);
        }
        let mut open = self.questions.borrow_mut();
        open.retain(|(_, task)| !task.is_finished());
        let client = self.addon.addressee().filter(|client| client.era == Era::Legacy);
        let Some(client) = client.filter(|_| open.len() < MOST_OPEN_QUESTIONS) else {
            return refuse(
                code::GATEWAY_FAILED,
                "can ask only while the calls that it has are all one client's",
            );
        };
        let (addon, outbox) = (Rc::clone(self.addon), Rc::clone(&self.outbox));
        let (own_id, method, params) = (id.to_owned(), method.to_owned(), params.to_string());
        let asking = tokio::task::spawn_local(async move {
            addon.set_deadlines(&client.peer, HUMAN_PATIENCE);
            let _resume = Resume(addon, &client.peer);
            let reply = timeout(HUMAN_PATIENCE, client.ask(&method, &params)).await;
            let reply = reply.unwrap_or_else(|_| {
                Err(error_json(code::GATEWAY_FAILED, "the client did not answer"))
            });
            outbox
                .push(|out| write::outcome(out, &own_id, reply.as_deref().map_err(String::as_str)));
        });
        open.push((id.to_owned(), asking.abort_handle()));
    }

    pub(super) fn withdraw_questions(&self, id: Option<&str>) {
        let open = self.questions.borrow();
        open.iter()
            .filter(|(own, _)| id.is_none_or(|id| id == own))
            .for_each(|(_, task)| task.abort());
    }
}

/// Starts the calls' clocks again, however the last open question ends.
struct Resume<'a>(Rc<Addon>, &'a Rc<Peer>);

impl Drop for Resume<'_> {
    fn drop(&mut self) {
        if !self.1.has_questions() {
            self.0.set_deadlines(self.1, self.0.deadlines.get().call);
        }
    }
}
