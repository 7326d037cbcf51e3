//! Masks an addon's notifications, and passes each to those whom it concerns.

use stockade_json::Object;
use stockade_mcp::message::{Message, Notification};
use stockade_mcp::translate::Level;
use stockade_mcp::write;
use tokio::time::Instant;

use super::connection::Connection;
use super::tasks;
use crate::client::Caller;
use crate::wire::parse_id;

pub(super) fn pass_on(connection: &Connection, message: &Notification<'_>) {
    let addon = &connection.addon;
    let clients = &addon.shared.clients;
    match message.method.strip_prefix("notifications/").unwrap_or_default() {
        "progress" => pass_progress(connection, message),
        "message" => pass_log_message(connection, message),
        "tasks/status" | "tasks" => tasks::note_status(connection, message),
        "resources/updated" => pass_update(connection, message),
        "tools/list_changed" | "prompts/list_changed" => connection.lists_changed.notify_one(),
        "resources/list_changed" => {
            addon.outdate_resources();
            clients.announce_resources_changed();
        }
        "cancelled" => {
            if let Some(id) = message.params.request_id {
                connection.questions.abort(Some(id));
            }
        }
        "elicitation/complete" => {
            if let Some(caller) = addon.addressee()
                && !caller.is_stand_in
            {
                pass_masked(connection, &caller, &connection.masked(message.text));
            }
        }
        _ => {}
    }
}

/// A notification is dropped if its caller has stopped reading.
fn pass_masked(connection: &Connection, caller: &Caller, masked: &str) {
    let relabelled = tasks::relabelled(connection, masked);
    let masked = relabelled.as_deref().unwrap_or(masked);
    caller.outbox.push_line_if_room(masked, connection.addon.shared.max_message_bytes());
}

/// Progress also gives the call its full time again.
fn pass_progress(connection: &Connection, progress: &Notification<'_>) {
    let addon = &connection.addon;
    let Some(id) = progress.params.progress_token.and_then(parse_id) else { return };
    let mut calls = addon.calls.borrow_mut();
    let Some(sent) = calls.get_mut(id) else { return };
    let Some(callers_token) = &sent.progress_token else { return };

    // The caller's token goes in after masking, since it must come back as it was.
    let masked = connection.masked(progress.text);
    let Ok(Message::Notification(masked)) = Message::parse(masked.as_bytes()) else { return };
    let Some(token) = masked.params.progress_token else { return };
    let text = write::replaced(masked.text, token, callers_token);
    let text = sent.call.progress.keep_rising(&text);
    sent.call.note_answer(connection.redactor());
    pass_masked(connection, sent.call.caller(), &text);
    sent.deadline = sent.deadline.max(Instant::now() + addon.timeouts().call);
}

fn pass_log_message(connection: &Connection, message: &Notification<'_>) {
    if let Some(caller) = connection.addon.addressee()
        && let Some(wanted) = caller.profile().log_level
        && message.params.level.and_then(Level::parse).is_some_and(|level| level >= wanted)
    {
        connection.addon.note_open_calls(&caller.client.session, connection.redactor());
        pass_masked(connection, &caller, &connection.masked(message.text));
    }
}

fn pass_update(connection: &Connection, update: &Notification<'_>) {
    let masked = connection.masked(update.params.json);
    let mut params = Object::parse(&masked).unwrap_or_default();
    // `_meta` may name the gateway's own subscription, which means nothing to a client.
    params.remove("_meta");
    for listener in connection.addon.shared.clients.listeners() {
        listener.announce_update(connection.addon.name(), &params);
    }
}
