//! Clients' subscriptions, in both eras. An addon has one for each address that anyone wants.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Value, json};
use stockade_mcp::revision::Era;
use stockade_mcp::{code, message};

use crate::bridge::ask;
use crate::client::Client;
use crate::gateway::Gateway;
use crate::listener::{LISTS, Listener, Subscription};
use crate::request::Request;
use crate::resources::{Owner, not_found};

const MOST_SUBSCRIPTIONS: usize = 10_000;

impl Owner {
    fn subscription(&self) -> Subscription {
        Subscription {
            addon: self.addon.name().to_owned(),
            uri: self.uri.clone(),
            prefix: self.prefix.clone(),
        }
    }
}

impl Gateway {
    /// Gives each addon the addresses that are wanted of it now.
    pub(crate) fn follow_subscriptions(&self) {
        let all: Vec<_> = self
            .shared
            .listeners()
            .iter()
            .flat_map(|one| one.subscriptions.borrow().clone())
            .collect();
        for addon in self.addons() {
            addon.watch(
                all.iter()
                    .filter(|one| one.addon == addon.name())
                    .map(|one| one.uri.clone())
                    .collect::<BTreeSet<_>>(),
            );
        }
    }

    pub(crate) fn subscribe(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        let (gateway, address) = (
            Rc::clone(self),
            request.params.uri.and_then(message::string).unwrap_or_default().into_owned(),
        );
        client.answer_later(request.id, |client, id| async move {
            let Some(owner) = gateway.find_owner(&client, &address).await else {
                return not_found(&client, &id, &address);
            };
            let (subscriptions, wanted) =
                (&client.peer.listener.subscriptions, owner.subscription());
            if subscriptions.borrow().len() >= MOST_SUBSCRIPTIONS {
                return client.error(
                    &id,
                    code::GATEWAY_FAILED,
                    &format!("past the limit of {MOST_SUBSCRIPTIONS} subscriptions"),
                );
            }
            // First, since an addon may tell of an update before it has answered.
            subscriptions.borrow_mut().retain(|other| *other != wanted);
            subscriptions.borrow_mut().push(wanted.clone());
            let reply = match owner.era {
                Era::Legacy => {
                    owner.addon.note_subscribing(&owner.uri);
                    ask(
                        (&owner.addon, owner.era),
                        &client,
                        "resources/subscribe",
                        &json!({ "uri": owner.uri }),
                    )
                    .await
                }
                Era::Modern => Ok("{}".to_owned()),
            };
            subscriptions.borrow_mut().retain(|other| reply.is_ok() || *other != wanted);
            gateway.follow_subscriptions();
            client.respond(&id, reply.as_deref().map_err(String::as_str));
        });
    }

    pub(crate) fn unsubscribe(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        let address = request.params.uri.and_then(message::string).unwrap_or_default();
        client
            .peer
            .listener
            .subscriptions
            .borrow_mut()
            .retain(|one| address.strip_prefix(&one.prefix) != Some(&one.uri));
        self.follow_subscriptions();
        client.result(request.id, "{}");
    }

    /// It lasts until the client cancels it, and is never answered.
    pub(crate) fn listen(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        let (gateway, wanted) = (Rc::clone(self), request.parameters().value("notifications"));
        client.answer_later(request.id, |client, id| async move {
            let listener = Rc::new(Listener {
                outbox: Rc::clone(&client.outbox),
                tag: Some(id),
                ..Listener::default()
            });
            let (mut agreed, mut addresses) = (json!({}), Vec::new());
            for address in wanted["resourceSubscriptions"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .take(MOST_SUBSCRIPTIONS)
            {
                if let Some(owner) = gateway
                    .find_owner(&client, address)
                    .await
                    .filter(|owner| owner.addon.takes_subscriptions())
                {
                    listener.subscriptions.borrow_mut().push(owner.subscription());
                    addresses.push(address);
                }
            }
            if !addresses.is_empty() {
                agreed["resourceSubscriptions"] = addresses.into();
            }
            for ((list, seen), stamp) in LISTS.iter().zip(&listener.seen).zip(gateway.stamps()) {
                let key = format!("{list}ListChanged");
                if wanted[&key] == true && (*list == "tools" || !gateway.serving(list).is_empty()) {
                    agreed[key] = true.into();
                    seen.set(Some(stamp));
                }
            }
            listener.tell(
                "notifications/subscriptions/acknowledged",
                &json!({ "notifications": agreed }).to_string(),
            );
            gateway.shared.listeners.borrow_mut().push(Rc::downgrade(&listener));
            gateway.follow_subscriptions();
            std::future::pending::<()>().await;
            drop(listener);
        });
    }
}
