//! Takes one line from a client to the handler for its method.

use std::rc::Rc;

use stockade_json::elements;
use stockade_mcp::broken::Broken;
use stockade_mcp::code;
use stockade_mcp::message::{Message, Notification, Request};
use stockade_mcp::reply::Reply;
use stockade_mcp::revision::{Era, Revision};
use stockade_mcp::translate::Level;

use super::listed::{Handler, once_listed};
use super::{completion, lists, resources, search, subscriptions, tasks};
use crate::backend::addon::Addon;
use crate::client::{Caller, Profile};
use crate::gateway::Gateway;
use crate::pipeline::Target;
use crate::wire::parse_id;

const MAX_BATCH_MESSAGES: usize = 100;

pub(crate) fn receive(gateway: &Rc<Gateway>, sender: &Rc<Caller>, line: Result<&[u8], Broken>) {
    if let Ok(line) = line
        && let Some(messages) = as_batch(sender, line)
    {
        return receive_batch(gateway, sender, &messages);
    }
    match line.and_then(Message::parse) {
        Ok(message) => handle(gateway, sender, &message),
        Err(broken) => refuse_broken(sender, &broken),
    }
}

pub(crate) fn handle(gateway: &Rc<Gateway>, sender: &Rc<Caller>, message: &Message<'_>) {
    match message {
        Message::Request(request) if request.is_modern() => {
            match Profile::of_modern(&request.params) {
                Ok(profile) => {
                    let caller = sender.modern(profile);
                    let earlier_era = gateway.shared.clients.era();
                    gateway.shared.clients.note_modern_request(caller.profile());
                    follow_era(gateway, earlier_era);
                    handle_request(gateway, &caller, request);
                }
                Err(error) => sender.respond(request.id, &error.to_reply()),
            }
        }
        Message::Request(request) => handle_request(gateway, sender, request),
        Message::Notification(notification) => handle_notification(gateway, sender, notification),
        Message::Response(response) => {
            if let Some(id) = parse_id(response.id) {
                sender.client.questions.resolve(id, response.reply.clone());
            }
        }
    }
}

fn handle_request(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    let handler: Handler = match (&*request.method, caller.era) {
        ("tools/call", _) if gateway.searches => return search::call(gateway, caller, request),
        ("tools/call", _) => return gateway.pipeline.submit(caller, request, Target::Tool),
        ("ping", Era::Legacy) => return caller.send_result(request.id, "{}"),
        ("logging/setLevel", Era::Legacy) => return set_log_level(gateway, caller, request),
        ("tasks/list", Era::Legacy) => return tasks::list(gateway, caller, request),
        ("tasks/get" | "tasks/cancel", _)
        | ("tasks/result", Era::Legacy)
        | ("tasks/update", Era::Modern) => return tasks::answer(gateway, caller, request),

        // The rest need to know what every addon offers.
        ("initialize", Era::Legacy) => {
            // This comes before any addon starts, since an addon is told what the client can do.
            open_session(gateway, caller, request);
            lists::welcome
        }
        ("server/discover", Era::Modern) => lists::welcome,
        ("tools/list", _) => lists::list_tools,
        ("prompts/list", _) => lists::list_prompts,
        ("prompts/get", _) => get_prompt,
        ("completion/complete", _) => completion::complete,
        ("resources/list" | "resources/templates/list", _) => resources::list,
        ("resources/read", _) => resources::read,
        ("resources/subscribe", Era::Legacy) => subscriptions::subscribe,
        ("resources/unsubscribe", Era::Legacy) => subscriptions::unsubscribe,
        ("subscriptions/listen", Era::Modern) => subscriptions::listen,
        // An unknown method is not passed on, since no hook, filter or approval would cover it.
        _ => return caller.send_method_not_found(request.id),
    };
    if request.method.ends_with("/list") {
        super::tidy::after_lists(gateway);
    }
    once_listed(gateway, caller, request, handler);
}

fn get_prompt(gateway: &Rc<Gateway>, caller: &Rc<Caller>, request: &Request<'_>) {
    gateway.pipeline.submit(caller, request, Target::Prompt);
}

fn open_session(gateway: &Gateway, caller: &Caller, initialize: &Request<'_>) {
    let hello = initialize.params.all();
    let revision = Revision::for_handshake(hello.string("protocolVersion").as_deref());
    caller.client.revision.set(Some(revision));
    caller.client.profile.replace(Rc::new(Profile::of_legacy(&hello)));

    let earlier_era = gateway.shared.clients.era();
    gateway.shared.clients.note_session();
    follow_era(gateway, earlier_era);
}

/// An offer that was read before the clients' era was settled may be the other era's.
fn follow_era(gateway: &Gateway, earlier_era: Option<Era>) {
    if gateway.shared.clients.era() != earlier_era {
        for addon in &gateway.extensions.catalog().addons {
            addon.refresh();
        }
    }
}

fn set_log_level(gateway: &Gateway, caller: &Caller, request: &Request<'_>) {
    let Some(level) = request.params.level.and_then(Level::parse) else {
        let message = "`level` is not a level of logging";
        return caller.send_error(request.id, code::INVALID_PARAMS, message);
    };
    caller.client.set_log_level(level);
    for addon in &gateway.extensions.catalog().addons {
        addon.update_log_level();
    }
    caller.send_result(request.id, "{}");
}

fn handle_notification(gateway: &Gateway, sender: &Caller, notification: &Notification<'_>) {
    match (&*notification.method, notification.params.request_id) {
        ("notifications/cancelled", Some(id)) => {
            gateway.extensions.cancel(&sender.tasks, Some(id));
        }
        ("notifications/tasks/status", _) => {
            for addon in gateway.extensions.catalog().addons.iter().flat_map(Addon::with_twin) {
                addon.pass_task_status(&sender.client, notification);
            }
        }
        ("notifications/roots/list_changed", _) => {
            for addon in gateway.extensions.catalog().addons.iter().flat_map(Addon::with_twin) {
                addon.announce_roots_changed();
            }
        }
        _ => {}
    }
}

/// If the line was meant to answer an addon's question, the addon gets the error. Otherwise the
/// client does.
fn refuse_broken(sender: &Caller, broken: &Broken) {
    let error = Reply::error(broken.fault.code(), format!("the message {}", broken.fault));
    let id = broken.id.as_deref().unwrap_or("null");
    if !broken.is_request
        && let Some(question) = parse_id(id)
        && sender.client.questions.resolve(question, error.clone())
    {
        return;
    }
    sender.respond(id, &error);
}

/// The messages of a batch. Only the revision of 2025-03-26 had batches.
fn as_batch<'a>(sender: &Caller, line: &'a [u8]) -> Option<Vec<&'a str>> {
    if !line.starts_with(b"[") || sender.client.revision.get() != Some(Revision::V2025_03_26) {
        return None;
    }
    let messages = elements(str::from_utf8(line).ok()?).ok()?;
    if messages.is_empty() { None } else { Some(messages) }
}

fn receive_batch(gateway: &Rc<Gateway>, sender: &Rc<Caller>, messages: &[&str]) {
    if messages.len() > MAX_BATCH_MESSAGES {
        let message = format!("a batch may have {MAX_BATCH_MESSAGES} messages");
        return sender.send_error("null", code::INVALID_REQUEST, message);
    }
    // The answers gather in an outbox of their own, to be sent as one array.
    let batch = Caller::new(&sender.client, Rc::default());
    for message in messages {
        let is_full = batch.outbox.len() > gateway.shared.max_message_bytes();
        match Message::parse(message.as_bytes()) {
            Ok(Message::Request(request)) if is_full => {
                let message = "the batch's answers are too large";
                batch.send_error(request.id, code::INVALID_REQUEST, message);
            }
            Ok(message) => handle(gateway, &batch, &message),
            Err(broken) => refuse_broken(&batch, &broken),
        }
    }
    // A batch has no id, so no client can cancel this task.
    sender.continue_in_task("", async move |sender| answer_batch(sender, &batch).await);
}

async fn answer_batch(sender: &Caller, batch: &Caller) {
    let mut responses = Vec::new();
    while let Some(lines) = batch.next_lines().await {
        for line in String::from_utf8_lossy(&lines).lines() {
            match Message::parse(line.as_bytes()) {
                Ok(Message::Response(_)) => responses.push(line.to_owned()),
                _ => sender.outbox.push_line(line),
            }
        }
    }
    if !responses.is_empty() {
        sender.outbox.push_line(&format!("[{}]", responses.join(",")));
    }
}
