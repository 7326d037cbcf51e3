//! Puts a legacy addon's requests to a client, and brings back the answers.

use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use stockade_mcp::code;
use stockade_mcp::message::Request;
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use tokio::time::Instant;

use super::channel::Channel;
use super::connection::Connection;
use super::roots;
use super::state::Addon;
use super::tasks;
use crate::call::{Call, masks, questions};
use crate::client::{Caller, Client, ClientId};
use crate::clock::timeout;
use crate::failure::{QuestionError, addon_message};

/// How long a question may wait for a person.
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// How long an addon that was started only to be listed may wait for an answer before it lists.
const BLOCKED_LISTING_WAIT: Duration = Duration::from_secs(1);
pub(super) const MAX_OPEN_QUESTIONS: usize = 64;

pub(super) fn pass_on(connection: &Connection, request: &Request<'_>) {
    let Connection { addon, channel, .. } = connection;
    let refuse = |code, why| channel.outbox.push_response(request.id, &refusal(addon, code, why));

    let params = connection.masked(request.params.json);
    let params = if params.is_empty() { None } else { Some(&*params) };
    let params = match questions::check(&addon.entry, &request.method, params) {
        Ok(checked) => checked,
        Err(why) => return refuse(code::METHOD_NOT_FOUND, why),
    };
    if connection.questions.running() >= MAX_OPEN_QUESTIONS {
        return refuse(code::GATEWAY_FAILED, QuestionError::NobodyToAsk);
    }
    let audience = audience(connection, request);
    let params = match &audience {
        Audience::Caller(caller) => tasks::prepare_question(caller, &params),
        _ => params,
    };
    if request.method == roots::METHOD {
        return pass_on_for_roots(connection, request.id, audience, params);
    }
    if matches!(audience, Audience::Nobody) {
        return refuse(code::GATEWAY_FAILED, QuestionError::NobodyToAsk);
    }
    if let Audience::Caller(caller) = &audience {
        addon.note_question(&caller.client.session, connection.redactor());
    }

    let (addon, channel) = (Rc::clone(addon), Rc::clone(channel));
    let (id, method) = (request.id.to_owned(), request.method.to_string());
    connection.questions.spawn(request.id, async move {
        let reply = ask(&addon, &channel, audience, &method, &params).await;
        channel.outbox.push_response(&id, &reply);
    });
}

fn pass_on_for_roots(connection: &Connection, id: &str, audience: Audience, params: String) {
    let (addon, channel) = (Rc::clone(&connection.addon), Rc::clone(&connection.channel));
    // This comes before the task, so that no call gets in between.
    let hold = roots::note_question(&addon, &channel);
    if let Some(reply) = roots::repeated_answer(&addon, &channel) {
        return channel.outbox.push_response(id, &reply);
    }
    let new_answer = channel.roots.take_new_answer();
    let session = audience.session().filter(|_| new_answer.is_none());
    let own_id = id.to_owned();
    connection.questions.spawn(id, async move {
        let asking = async {
            match (new_answer, audience) {
                (Some(reply), _) => reply,
                (None, Audience::Nobody) => {
                    refusal(&addon, code::GATEWAY_FAILED, QuestionError::NobodyToAsk)
                }
                (None, audience) => ask(&addon, &channel, audience, roots::METHOD, &params).await,
            }
        };
        roots::answer(&addon, &channel, &own_id, hold, session, asking).await;
    });
}

fn refusal(addon: &Addon, code: i32, why: QuestionError) -> Reply<'static> {
    Reply::error(code, addon_message(addon.name(), &why))
}

/// Who is to get a question, which names no call.
enum Audience {
    Caller(Rc<Caller>),
    /// A modern client, when it next calls the addon.
    NextCall,
    Nobody,
}

impl Audience {
    fn session(&self) -> Option<ClientId> {
        match self {
            Self::Caller(caller) if caller.clients_era() == Era::Legacy => Some(caller.client.id),
            _ => None,
        }
    }
}

fn audience(connection: &Connection, question: &Request<'_>) -> Audience {
    let addon = &connection.addon;
    let clients = &addon.shared.clients;
    let is_modern_process = addon.link().is_some_and(|link| link.era == Era::Modern);
    let of_task = tasks::caller_of_related(connection, question.params.json);
    match of_task.or_else(|| addon.addressee()).or_else(|| addon.first_caller()) {
        Some(caller) if caller.era == Era::Legacy => Audience::Caller(caller),
        _ if is_modern_process => Audience::Nobody,
        Some(_) => Audience::NextCall,
        None if clients.is_sole_modern() => Audience::NextCall,
        None => match clients.only_session() {
            Some(client) if addon.has_worked_only_for(client.id) => {
                Audience::Caller(Caller::new(&client, Rc::clone(&client.listener.outbox)))
            }
            _ => Audience::Nobody,
        },
    }
}

async fn ask(
    addon: &Addon,
    channel: &Channel,
    audience: Audience,
    method: &str,
    params: &str,
) -> Reply<'static> {
    let asking = async {
        let Audience::Caller(caller) = audience else {
            return ask_with_next_call(addon, method, params).await;
        };
        let pause = PausedDeadlines::new(addon, &caller.client);
        let reply = tokio::select! {
            biased;
            reply = caller.ask(method, params) => Some(reply),
            () = caller.dismissed.notified() => None,
        };
        drop(pause);
        if let Some(reply) = &reply {
            tasks::note_answer(channel, &caller.client, reply);
        }
        // The call that was to bring the question is over. Roots are not about any one call.
        if reply.is_none() && method == roots::METHOD && addon.shared.clients.is_sole_modern() {
            return ask_with_next_call(addon, method, params).await;
        }
        reply
    };
    let reply = timeout(ANSWER_TIMEOUT, asking).await.ok().flatten();
    match reply {
        Some(reply) => masks::checked_answer(&addon.shared, reply),
        None => Reply::error(code::GATEWAY_FAILED, "the client did not answer"),
    }
}

/// `None` if no call can be expected.
async fn ask_with_next_call(addon: &Addon, method: &str, params: &str) -> Option<Reply<'static>> {
    let clients = &addon.shared.clients;
    let client = addon.first_caller().map(|caller| caller.profile()).or(clients.sole_profile())?;
    if !client.can_answer(method, params) {
        return Some(Reply::error(
            code::METHOD_NOT_FOUND,
            format!("the client does not offer {method}"),
        ));
    }
    let mut asking = pin!(clients.waiting_questions.ask(addon.name(), method, params));
    addon.resume_held_calls();
    if let Ok(reply) = timeout(BLOCKED_LISTING_WAIT, &mut asking).await {
        return Some(reply);
    }
    // The addon may not list before it has its answer, and no call comes before it has listed.
    if addon.link().is_none() && !addon.was_used.get() { None } else { Some(asking.await) }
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
