//! A client's message, by its era and its method.

use std::rc::Rc;
use std::time::Duration;

use serde_json::json;
use stockade_json::{Object, elements};
use stockade_mcp::message::{self, Body, Broken, Message, Params};
use stockade_mcp::revision::{Era, Revision};
use stockade_mcp::translate::Level;
use stockade_mcp::{code, write};
use tokio::time::{Instant, timeout_at};

use crate::addon::{Addon, Listing};
use crate::client::{Client, error_json};
use crate::gateway::Gateway;
use crate::peer::Stated;
use crate::request::Request;

/// How long a request waits for an addon that has no record. A slower one is announced later.
const LISTING_PATIENCE: Duration = Duration::from_secs(3);

const LONGEST_BATCH: usize = 100;

type Handler = fn(&Rc<Gateway>, &Rc<Client>, Request<'_>);

impl Gateway {
    pub(crate) fn receive(self: &Rc<Self>, connection: &Rc<Client>, line: Result<&[u8], Broken>) {
        if let Ok(batch @ [b'[', ..]) = line
            && self.receive_batch(connection, batch)
        {
            return;
        }
        match line.and_then(Message::parse) {
            Ok(message) => self.handle(connection, &message),
            Err(broken) => refuse_broken(connection, &broken),
        }
    }

    pub(crate) fn handle(self: &Rc<Self>, connection: &Rc<Client>, message: &Message<'_>) {
        match &message.body {
            Body::Request { id, method, params } => {
                let request = Request { text: message.text, id, method, params };
                if !request.is_modern() {
                    return self.dispatch(connection, request);
                }
                match stated_in(params) {
                    Ok(stated) => self.dispatch(&connection.modern(stated), request),
                    Err(error) => connection.respond(id, Err(&error)),
                }
            }
            Body::Notification { method, params } => match (&**method, params.request_id) {
                ("notifications/cancelled", Some(id)) => self.cancel(&connection.peer, Some(id)),
                // A process that clients share must not be made to ask one of them for all.
                ("notifications/roots/list_changed", _) if self.shared.sole.get().is_some() => {
                    self.addons().iter().for_each(|addon| addon.tell_legacy(method));
                }
                _ => {}
            },
            Body::Response { id, outcome } => {
                connection.peer.replied(id, outcome.map(Into::into).map_err(Into::into))
            }
        }
    }

    fn dispatch(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        let handler: Handler = match (request.method, client.era) {
            ("tools/call", _) => return self.call(client, request),
            ("ping", Era::Legacy) => return client.result(request.id, "{}"),
            ("logging/setLevel", Era::Legacy) => return self.set_level(client, request),
            ("initialize", Era::Legacy) => {
                // Before any addon starts, since it is told what this client offers.
                note_hello(client, request);
                Self::welcome
            }
            ("server/discover", Era::Modern) => Self::welcome,
            ("tools/list", _) => Self::list_tools,
            ("prompts/list", _) => Self::list_prompts,
            ("prompts/get", _) => Self::get_prompt,
            ("completion/complete", _) => Self::complete,
            ("resources/list" | "resources/templates/list", _) => Self::list_resources,
            ("resources/read", _) => Self::read_resource,
            ("resources/subscribe", Era::Legacy) => Self::subscribe,
            ("resources/unsubscribe", Era::Legacy) => Self::unsubscribe,
            ("subscriptions/listen", Era::Modern) => Self::listen,
            // Not passed on, since no guard, filter or pin would know what it does.
            _ => return request.is_unknown_to(client),
        };
        self.once_listed(client, request, handler);
    }

    /// Runs `handler` once the addons that have no record have said what they offer.
    pub(crate) fn once_listed(
        self: &Rc<Self>,
        client: &Rc<Client>,
        request: Request<'_>,
        handler: Handler,
    ) {
        let addons = self.addons();
        addons.iter().for_each(|addon| addon.retry_listing());
        let is_awaited = |addon: &&Rc<Addon>| matches!(addon.listing(), Listing::Wanted);
        let awaited: Vec<_> = addons.iter().filter(is_awaited).cloned().collect();
        // With one addon there is no other to hold up. A client gives up soon on its greeting.
        let patience = match (&addons[..], request.method) {
            _ if awaited.is_empty() => return handler(self, client, request),
            (_, "initialize" | "server/discover") | ([_, _, ..] | [], _) => LISTING_PATIENCE,
            ([only], _) => only.deadlines.get().start * 2,
        };
        let (gateway, text, deadline) =
            (Rc::clone(self), request.text.to_owned(), Instant::now() + patience);
        client.answer_later(request.id, |client, _| async move {
            for addon in awaited {
                if let Ok(Listing::Failed(why)) =
                    timeout_at(deadline, addon.settled_listing()).await
                {
                    (gateway.shared.warn)(&format!("addon `{}` {why}", addon.name()));
                }
            }
            Request::with(&text, |request| handler(&gateway, &client, request));
        });
    }

    fn set_level(&self, client: &Client, request: Request<'_>) {
        let Some(level) = request.params.level.and_then(Level::parse) else {
            return client.error(
                request.id,
                code::INVALID_PARAMS,
                "`level` is not a level of logging",
            );
        };
        let peer = &client.peer;
        peer.chosen_level.set(Some(level));
        Rc::make_mut(&mut peer.stated.borrow_mut()).log_level = Some(level);
        self.addons().iter().for_each(|addon| addon.follow_level());
        client.result(request.id, "{}");
    }

    /// Only 2025-03-26 had batches. False if this is none.
    fn receive_batch(self: &Rc<Self>, connection: &Rc<Client>, line: &[u8]) -> bool {
        let may_batch = connection.peer.revision.get() == Some(Revision::V2025_03_26);
        let all =
            str::from_utf8(line).ok().filter(|_| may_batch).and_then(|json| elements(json).ok());
        let Some(all) = all.filter(|all| !all.is_empty()) else { return false };
        if all.len() > LONGEST_BATCH {
            let why = format!("a batch may have {LONGEST_BATCH} messages");
            connection.error("null", code::INVALID_REQUEST, &why);
            return true;
        }
        let inner = Client::new(&connection.peer, Rc::default());
        for message in all {
            match Message::parse(message.as_bytes()) {
                Ok(Message { body: Body::Request { id, .. }, .. })
                    if inner.outbox.len() > self.shared.message_limit() =>
                {
                    inner.error(id, code::INVALID_REQUEST, "the batch's answers are too large")
                }
                Ok(message) => self.handle(&inner, &message),
                Err(broken) => refuse_broken(&inner, &broken),
            }
        }
        connection.answer_later("", |connection, _| async move {
            let mut answers = Vec::new();
            while let Some(lines) = inner.next_lines().await {
                for line in String::from_utf8_lossy(&lines).lines() {
                    match Message::parse(line.as_bytes()).map(|message| message.body) {
                        Ok(Body::Response { .. }) => answers.push(line.to_owned()),
                        _ => connection.outbox.push(|out| write::line(out, line)),
                    }
                }
            }
            if !answers.is_empty() {
                connection.outbox.push(|out| write::line(out, &format!("[{}]", answers.join(","))));
            }
        });
        true
    }
}

fn refuse_broken(connection: &Client, Broken { fault, id, is_request }: &Broken) {
    let error = error_json(fault.code(), &format!("the message {fault}"));
    let question = id
        .as_ref()
        .filter(|_| !is_request)
        .and_then(|id| connection.peer.take_question(id.parse().ok()?));
    match question {
        Some(waiting) => drop(waiting.send(Err(error))),
        None => connection.respond(id.as_deref().unwrap_or("null"), Err(&error)),
    }
}

fn note_hello(client: &Client, request: Request<'_>) {
    let hello = request.parameters();
    client
        .peer
        .revision
        .set(Some(Revision::for_handshake(hello.string("protocolVersion").as_deref())));
    let capabilities = Some(hello.value("capabilities")).filter(|given| given.is_object());
    client.peer.stated.replace(Rc::new(Stated {
        capabilities: capabilities.unwrap_or_else(|| json!({})),
        ..Stated::default()
    }));
}

/// What a modern request has to say of its client. The error is raw JSON.
pub(crate) fn stated_in(params: &Params<'_>) -> Result<Stated, String> {
    let invalid = |what: &str| error_json(code::INVALID_PARAMS, &format!("`_meta` needs {what}"));
    let meta = params.meta();
    let requested = meta
        .and_then(|meta| message::string(meta.protocol_version?))
        .ok_or_else(|| invalid("the protocol's version"))?;
    if requested != Revision::MODERN.date() {
        let data = json!({ "supported": [Revision::MODERN.date()], "requested": requested });
        return Err(Object::edited(
            &error_json(code::UNSUPPORTED_VERSION, "Unsupported protocol version"),
            |error| error.set("data", data),
        ));
    }
    let capabilities = meta.and_then(|meta| serde_json::from_str(meta.client_capabilities?).ok());
    let capabilities = capabilities
        .filter(serde_json::Value::is_object)
        .ok_or_else(|| invalid("the client's capabilities"))?;
    let level = meta
        .and_then(|meta| meta.log_level)
        .map(|level| Level::parse(level).ok_or_else(|| invalid("a known level of logging")));
    Ok(Stated { capabilities, log_level: level.transpose()? })
}
