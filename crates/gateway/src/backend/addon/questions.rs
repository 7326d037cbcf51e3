//! Puts a legacy addon's requests to a client, and brings back the answers.

use std::rc::Rc;
use std::time::Duration;

use stockade_mcp::code;
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use tokio::time::{Instant, timeout};

use super::connection::Connection;
use super::state::Addon;
use super::tasks;
use crate::call::{Call, questions};
use crate::client::Client;
use crate::failure::{QuestionError, addon_message};

/// How long a question may wait for a person.
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(10 * 60);
pub(super) const MAX_OPEN_QUESTIONS: usize = 64;

pub(super) fn pass_on(connection: &Connection, request: &Request<'_>) {
    let addon = &connection.addon;
    let refuse = |code, why: QuestionError| {
        let refusal = Reply::error(code, addon_message(addon.name(), &why));
        connection.channel.outbox.push_response(request.id, &refusal);
    };

    let params = connection.masked(request.params.json);
    let params = if params.is_empty() { None } else { Some(&*params) };
    let params = match questions::check(&addon.entry, &request.method, params) {
        Ok(checked) => checked,
        Err(why) => return refuse(code::METHOD_NOT_FOUND, why),
    };
    let has_room = connection.questions.running() < MAX_OPEN_QUESTIONS;
    let caller =
        match tasks::caller_of_related(connection, request.params.json).or(addon.addressee()) {
            Some(caller) if caller.era == Era::Legacy && has_room => caller,
            _ => return refuse(code::GATEWAY_FAILED, QuestionError::NobodyToAsk),
        };

    let params = tasks::prepare_question(&caller, &params);
    let addon = Rc::clone(addon);
    let channel = Rc::clone(&connection.channel);
    let id = request.id.to_owned();
    let method = request.method.to_string();
    connection.questions.spawn(request.id, async move {
        let _pause = PausedDeadlines::new(&addon, &caller.client);
        let reply = match timeout(ANSWER_TIMEOUT, caller.ask(&method, &params)).await {
            Ok(reply) => reply,
            Err(_) => Reply::error(code::GATEWAY_FAILED, "the client did not answer"),
        };
        tasks::note_answer(&channel, &caller.client, &reply);
        channel.outbox.push_response(&id, &reply);
    });
}

/// Keeps a client's calls from timing out while the client is being asked. Their full time starts
/// again when the client's last open question ends, however it ends.
pub(super) struct PausedDeadlines<'a> {
    addon: &'a Addon,
    client: &'a Client,
}

impl<'a> PausedDeadlines<'a> {
    pub(super) fn new(addon: &'a Addon, client: &'a Client) -> Self {
        let paused = Self { addon, client };
        paused.allow(ANSWER_TIMEOUT);
        paused
    }

    fn allow(&self, time: Duration) {
        let is_clients = |call: &Call| call.caller().client.id == self.client.id;
        self.addon.calls.borrow_mut().set_deadlines(is_clients, Instant::now() + time);
        self.addon.changed.notify_waiters();
    }
}

impl Drop for PausedDeadlines<'_> {
    fn drop(&mut self) {
        if self.client.questions.is_empty() {
            self.allow(self.addon.timeouts().call);
        }
    }
}
