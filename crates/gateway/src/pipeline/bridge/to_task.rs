//! Takes what comes for a stand-in's call into the task that the client holds for that call.

use stockade_mcp::message::{Message, Request};

use super::exchange::{Exchange, lost};
use crate::client::ClientTask;
use crate::wire::parse_id;

/// Returns when the call has ended.
pub(crate) async fn relay(mut exchange: Exchange, task: &ClientTask) {
    while let Some(line) = exchange.next_line().await {
        match Message::parse(line.as_bytes()) {
            Ok(Message::Response(response)) => return task.finish(response.reply.into_owned()),
            Ok(Message::Request(Request { id: key, method, params, .. })) => {
                let Some(id) = parse_id(key) else { continue };
                task.add_question(id, &format!("question-{id}"), &method, params.json);
                task.note_change();
            }
            Ok(Message::Notification(notification)) => task.pass_on(notification.text),
            Err(_) => {}
        }
    }
    task.finish(lost());
}
