//! Reads an addon's standard output. An answer goes to its call, a request to `questions`, and a
//! notification to `notifications`.

use stockade_mcp::broken::{Broken, Fault, Malformation};
use stockade_mcp::message::{Message, Notification, Response};
use stockade_mcp::reply::{Reply, ResultFlags};
use stockade_mcp::{code, repair, write};
use tokio::time::{Instant, timeout_at};

use super::connection::Connection;
use super::transcript::Source;
use super::unaddressed::{Failed, Unaddressed};
use super::{notifications, questions, tasks};
use crate::call::{Ending, Origin};
use crate::failure::AddonFailure;
use crate::wire::{Reader, parse_id};

/// Enough of a line to recognise it, and to mask any secret that starts in the part that is kept.
const MAX_LOGGED_BYTES: usize = 32 * 1024;
/// Reading pauses while the addon has this many messages of the largest size unread.
const MAX_UNREAD_MESSAGES: usize = 4;

/// What came of one read from the addon.
#[derive(Default)]
struct Batch {
    had_lines: bool,
    answered_a_call: bool,
    /// The lines for the addon's log: its log messages, and whatever was no message.
    to_log: Vec<u8>,
    /// This is handed on from batch to batch.
    unaddressed: Unaddressed,
}

impl Batch {
    fn log(&mut self, line: &[u8]) {
        self.to_log.extend(line.iter().take(MAX_LOGGED_BYTES));
        self.to_log.push(b'\n');
    }
}

/// Returns at the end of the addon's output.
pub(super) async fn read_all(connection: &Connection, reader: &mut Reader) {
    let shared = &connection.addon.shared;
    let mut unaddressed = Unaddressed::default();
    loop {
        let is_open = match unaddressed.due() {
            None => reader.fill().await,
            Some(due) => timeout_at(due, reader.fill()).await.unwrap_or(true),
        };
        let mut batch = Batch { unaddressed, ..Batch::default() };
        while let Some(line) = reader.lines.next_line() {
            batch.had_lines = true;
            match line {
                Ok(line) => handle_line(connection, line, &mut batch),
                Err(broken) => handle_broken(connection, &broken, &mut batch),
            }
            reader.pace().await;
        }
        if batch.unaddressed.due().is_some_and(|due| due <= Instant::now()) {
            end_unaddressed(connection, &mut batch);
        }
        unaddressed = batch.unaddressed;
        if !batch.to_log.is_empty() {
            connection.log.write(Source::Stdout, &batch.to_log);
        }
        // An addon that only makes noise must leave the thread to the others.
        if !batch.to_log.is_empty() || batch.had_lines && !batch.answered_a_call {
            tokio::task::yield_now().await;
        }
        if !is_open {
            return;
        }

        // Answers must not pile up for a sole client that has stopped reading. One of several
        // clients must not hold up the rest, and can have only one answer on each connection.
        if batch.had_lines
            && let Some(sole) = shared.clients.sole()
        {
            sole.outbox.drained_to(shared.max_message_bytes()).await;
        }
        let outbox = &connection.channel.outbox;
        if outbox.len() > shared.max_message_bytes().saturating_mul(MAX_UNREAD_MESSAGES) {
            outbox.drained_to(0).await;
        }
    }
}

fn handle_line(connection: &Connection, line: &[u8], batch: &mut Batch) {
    let has_answered_regularly = &connection.quirks.has_answered_regularly;
    let parsed = Message::parse(line);
    match &parsed {
        Ok(Message::Response(response)) if repair::is_irregular(response) => {}
        Ok(Message::Response(response)) => {
            has_answered_regularly.set(true);
            return handle_response(connection, response, batch);
        }
        Ok(message) => return handle(connection, message, batch),
        // Before a regular answer, the label may be a banner that lacks its line end.
        Err(_) if has_answered_regularly.get() && repair::is_labelled(line) => {
            return batch.log(line);
        }
        Err(_) => {}
    }
    let Some(salvaged) = repair::salvage(line) else {
        batch.log(line);
        if let Err(broken) = parsed {
            handle_broken(connection, &broken, batch);
        }
        return;
    };

    for repair in salvaged.repairs {
        connection.quirks.log(&connection.log, &repair.to_string());
    }
    if !salvaged.noise.is_empty() {
        batch.log(salvaged.noise.as_bytes());
    }
    for text in &salvaged.messages {
        if let Some(error) = repair::error_without_id(text) {
            handle_unaddressed(connection, error, batch);
            continue;
        }
        match Message::parse(text.as_bytes()) {
            Ok(message) => handle(connection, &message, batch),
            Err(broken) => {
                batch.log(text.as_bytes());
                handle_broken(connection, &broken, batch);
            }
        }
    }
}

fn handle_unaddressed(connection: &Connection, error: String, batch: &mut Batch) {
    let masked = connection.log.redactor.json(&error);
    batch.log(format!("an error that names no request: {masked}").as_bytes());
    if !connection.channel.unawaited.take_blame() {
        let mut open_ids = connection.channel.pending.awaited_ids();
        open_ids.extend(connection.addon.calls.borrow().sent_ids());
        open_ids.retain(|id| !connection.channel.tasks.has_task_of(*id));
        batch.unaddressed.add(error, open_ids, Instant::now());
    }
}

fn end_unaddressed(connection: &Connection, batch: &mut Batch) {
    match batch.unaddressed.take() {
        Failed::One { id, error } => {
            let mut line = Vec::new();
            write::response(&mut line, &id.to_string(), &Reply::Error(error.into()));
            handle_line(connection, line.trim_ascii_end(), batch);
        }
        Failed::Several(ids) => {
            for id in ids {
                fail(connection, id, code::INTERNAL_ERROR, AddonFailure::UnaddressedErrors);
            }
        }
    }
}

fn handle(connection: &Connection, message: &Message<'_>, batch: &mut Batch) {
    match message {
        Message::Response(response) => handle_response(connection, response, batch),
        Message::Request(request) if request.method == "ping" => {
            connection.channel.outbox.push_response(request.id, &Reply::result("{}"));
        }
        Message::Request(request) if request.method.starts_with("tasks/") => {
            tasks::answer_about_task(connection, request);
        }
        Message::Request(request) => questions::pass_on(connection, request),
        Message::Notification(notification) => handle_notification(connection, notification, batch),
    }
}

/// Ends a call with an answer that the gateway has put together, as if the addon had sent it.
pub(super) fn take_answer(connection: &Connection, id: u64, reply: Reply<'_>) {
    let flags = ResultFlags::of(reply.json());
    let response =
        Response { id: &id.to_string(), reply, flags, wrapping: None, has_odd_envelope: false };
    deliver(connection, id, &response, &mut Batch::default());
}

fn handle_response(connection: &Connection, response: &Response<'_>, batch: &mut Batch) {
    // A call that has a task is open but answered, and clients ignore a second answer.
    if let Some(id) = parse_id(response.id)
        && !connection.channel.tasks.has_task_of(id)
    {
        deliver(connection, id, response, batch);
    }
}

/// Hands an answer to the call, or the gateway's own request, that has this id.
fn deliver(connection: &Connection, id: u64, response: &Response<'_>, batch: &mut Batch) {
    let addon = &connection.addon;
    let link = addon.link();
    connection.channel.unawaited.note_answered(id);
    batch.unaddressed.rule_out(id);
    if let Some(link) = &link
        && let Some(call) = addon.take_answered(id)
    {
        // Clients drop such an answer, and would wait for another.
        if !response.reply.json().starts_with('{') {
            let failure = AddonFailure::BrokenAnswer(Fault::Malformed(Malformation::BareResult));
            return addon.fail(vec![call], &failure.into());
        }
        let Some(call) = tasks::take_over(connection, link, id, call, response) else { return };
        // The log messages that came with the answer are not in the log yet.
        let logged_since = |since| {
            let mut lines = connection.logged_since(since);
            let unlogged = &batch.to_log[batch.to_log.len().saturating_sub(MAX_LOGGED_BYTES)..];
            lines.extend(connection.log.clean_lines(&String::from_utf8_lossy(unlogged)));
            lines
        };
        let origin = Origin {
            entry: &addon.entry,
            era: link.era,
            redactor: connection.redactor(),
            denials: &connection.denials,
            logged_since: &logged_since,
        };
        call.end(Ending::AddonAnswered(response, origin));
        addon.forget_crashes();
        batch.answered_a_call = true;
    } else if link.is_some_and(|link| link.listen_id.get() == Some(id)) {
        // An addon that refuses to be listened to is not asked again.
        let is_refusal = matches!(response.reply, Reply::Error(_))
            && response.reply.error_code() != Some(code::GATEWAY_FAILED);
        if !is_refusal {
            connection.listen_ended.notify_one();
        }
    } else if connection.quirks.note_late_answer(id) {
        connection.lists_changed.notify_one();
    } else if !connection.channel.pending.resolve(id, response.reply.clone()) {
        tasks::cancel_orphan(connection, response);
    }
}

/// Fails only the request that the line was meant to answer.
fn handle_broken(connection: &Connection, broken: &Broken, batch: &mut Batch) {
    let Some(id) = broken.id.as_deref().and_then(parse_id) else { return };
    if broken.is_request || connection.channel.tasks.has_task_of(id) {
        return;
    }
    batch.unaddressed.rule_out(id);
    fail(connection, id, broken.fault.code(), AddonFailure::BrokenAnswer(broken.fault));
}

/// Fails a call, or else one of the gateway's own requests, which gets an error with this code.
fn fail(connection: &Connection, id: u64, code: i32, failure: AddonFailure) {
    if let Some(call) = connection.addon.take_answered(id) {
        connection.addon.fail(vec![call], &failure.into());
    } else {
        let error = Reply::error(code, format!("it {failure}"));
        connection.channel.pending.resolve(id, error);
    }
}

fn handle_notification(connection: &Connection, message: &Notification<'_>, batch: &mut Batch) {
    match &*message.method {
        "notifications/progress" => {
            if let Some(id) = message.params.progress_token.and_then(parse_id) {
                batch.unaddressed.rule_out(id);
            }
        }
        "notifications/message" if message.text.len() <= MAX_LOGGED_BYTES => {
            batch.to_log.extend_from_slice(connection.log.redactor.json(message.text).as_bytes());
            batch.to_log.push(b'\n');
        }
        _ => {}
    }
    notifications::pass_on(connection, message);
}
