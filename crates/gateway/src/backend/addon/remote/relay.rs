//! Posts each line that the gateway writes to a remote addon.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use stockade_mcp::message::{Message, Request};
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;

use super::endpoint::Endpoint;
use super::request::ask;
use super::{loss, streams};
use crate::wire::{Reader, Writer};

/// Posts can overtake each other, so the next one waits for these, as it would in a pipe.
const SETTINGS: [&str; 3] = ["logging/setLevel", "resources/subscribe", "resources/unsubscribe"];
const MAX_AWAITED_SETTING: Duration = Duration::from_secs(1);

/// Returns when the gateway closes either stream.
pub(super) async fn run(endpoint: Rc<Endpoint>, requests: Reader, answers: Writer) {
    tokio::select! {
        () = post_all(&endpoint, requests) => {
            if endpoint.session.has_id() && !endpoint.session.is_lost.get() {
                // Ending the session is a courtesy to the server.
                let _ = endpoint.delete().await;
            }
        }
        () = answers.drain(&endpoint.inbox) => {}
        never = loss::end_session_when_lost(&endpoint) => match never {},
    }
}

async fn post_all(endpoint: &Rc<Endpoint>, mut reader: Reader) {
    let mut relay = Relay {
        endpoint: Rc::clone(endpoint),
        tasks: JoinSet::new(),
        tasks_by_id: HashMap::new(),
        is_modern: false,
    };
    while reader.fill().await {
        while let Some(Ok(line)) = reader.lines.next_line() {
            relay.post(&String::from_utf8_lossy(line)).await;
        }
        while relay.tasks.try_join_next().is_some() {}
        relay.tasks_by_id.retain(|_, task| !task.is_finished());
    }
}

struct Relay {
    endpoint: Rc<Endpoint>,
    /// One task for each open request, and one for the stream that belongs to no request.
    tasks: JoinSet<()>,
    tasks_by_id: HashMap<String, AbortHandle>,
    /// Whether the last request was modern.
    is_modern: bool,
}

impl Relay {
    async fn post(&mut self, line: &str) {
        match Message::parse(line.as_bytes()) {
            Ok(Message::Request(request)) => self.post_request(&request, line).await,
            Ok(Message::Notification(notification)) => {
                if let Some(id) = notification.params.request_id
                    && let Some(cancelled) = self.tasks_by_id.remove(id)
                {
                    cancelled.abort();
                }
                self.post_to_legacy(line).await;
                let endpoint = Rc::clone(&self.endpoint);
                if notification.method == "notifications/initialized"
                    && !endpoint.session.uses_old_sse()
                {
                    self.tasks.spawn_local(async move { streams::listen(&endpoint).await });
                }
            }
            _ => self.post_to_legacy(line).await,
        }
    }

    async fn post_request(&mut self, request: &Request<'_>, line: &str) {
        self.is_modern = request.is_modern();
        let asking = ask(Rc::clone(&self.endpoint), line.to_owned());
        let (report_end, ended) = oneshot::channel();
        let task = self.tasks.spawn_local(async move {
            asking.await;
            let _ = report_end.send(());
        });
        self.tasks_by_id.insert(request.id.to_owned(), task);
        if SETTINGS.contains(&&*request.method) {
            let _ = timeout(MAX_AWAITED_SETTING, ended).await;
        }
    }

    /// A modern server takes only requests, and one is cancelled by closing its connection. The
    /// post is waited for, so that `initialized` arrives before the first call does.
    async fn post_to_legacy(&self, line: &str) {
        let endpoint = &self.endpoint;
        if self.is_modern {
            return;
        }
        // No answer is due, so there is nobody to tell of a failure.
        tokio::select! {
            biased;
            () = endpoint.session.is_lost.wait() => {}
            _ = timeout(endpoint.start_timeout, endpoint.post(line, &[])) => {}
        }
    }
}
