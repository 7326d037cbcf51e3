//! Lists and reads resources. Their lists are live, and are not pinned.

use std::rc::Rc;

use percent_encoding::percent_decode_str;
use serde_json::json;
use stockade_diagnostics::text;
use stockade_json::{Object, elements};
use stockade_manifest::plugin::Hook;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, message, uri};
use tokio::task::JoinSet;

use crate::addon::{Addon, Purpose};
use crate::bridge::ask;
use crate::client::Client;
use crate::gateway::Gateway;
use crate::request::Request;

const MOST_PAGES: usize = 10_000;

pub(crate) struct Owner {
    pub(crate) addon: Rc<Addon>,
    pub(crate) era: Era,
    /// Its own address for the resource, and what the client put before that.
    pub(crate) uri: String,
    pub(crate) prefix: String,
}

pub(crate) fn not_found(client: &Client, id: &str, uri: &str) {
    let error = json!({ "code": code::LEGACY_RESOURCE_NOT_FOUND, "message": "Resource not found", "data": { "uri": uri } });
    client.respond(id, Err(&error.to_string()));
}

impl Gateway {
    /// `None` where addresses pass unchanged, since no other addon has resources.
    pub(crate) fn uri_prefix(&self, addon: &Addon) -> Option<Rc<str>> {
        let is_rival = |other: &Rc<Addon>| other.name() != addon.name() && other.has_resources();
        self.catalog.borrow().addons.iter().any(is_rival).then(|| uri::prefix(addon.name()).into())
    }

    /// By the address's prefix, or as the only addon that has resources.
    pub(crate) fn owner_of(&self, address: &str) -> Option<Owner> {
        let (all, split) =
            (self.serving("resources"), uri::split(address).filter(|_| self.only.is_none()));
        let ((addon, served), own) = match (split, &all[..]) {
            (Some((name, own)), _) => (all.iter().find(|(addon, _)| addon.name() == name)?, own),
            (None, [only]) => (only, address),
            _ => return None,
        };
        let prefix = address[..address.len() - own.len()].to_owned();
        Some(Owner { addon: Rc::clone(addon), era: served.era, uri: own.to_owned(), prefix })
    }

    /// An address that an addon gave in some text has no prefix. If exactly one lists it, it is that one's.
    pub(crate) async fn find_owner(
        self: &Rc<Self>,
        client: &Rc<Client>,
        address: &str,
    ) -> Option<Owner> {
        if let found @ Some(_) = self.owner_of(address) {
            return found;
        }
        let mut claimants = Vec::new();
        for method in ["resources/list", "resources/templates/list"]
            .into_iter()
            .filter(|_| uri::split(address).is_none())
        {
            for (addon, era, listed) in self.gather(client, method).await {
                let own = |listed: &String| {
                    Object::parse(listed)
                        .ok()
                        .and_then(|one| one.string("uri").or(one.string("uriTemplate")))
                };
                if listed.iter().filter_map(own).any(|own| uri::fits(address, &own)) {
                    claimants.retain(|other: &Owner| !Rc::ptr_eq(&other.addon, &addon));
                    claimants.push(Owner {
                        addon,
                        era,
                        uri: address.to_owned(),
                        prefix: String::new(),
                    });
                }
            }
        }
        claimants.pop().filter(|_| claimants.is_empty())
    }

    pub(crate) fn list_resources(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        self.note_listed(client, 2);
        match &self.serving("resources")[..] {
            [] if client.era == Era::Modern => return request.is_unknown_to(client),
            [(only, served)] => {
                return self.forward((only, served.era), client, request, None, Purpose::default());
            }
            _ => {}
        }
        let (gateway, method) = (Rc::clone(self), request.method.to_owned());
        client.answer_later(request.id, |client, id| async move {
            let mut all = Vec::new();
            for (addon, _, listed) in gateway.gather(&client, &method).await {
                let prefix = uri::prefix(addon.name());
                all.extend(
                    listed
                        .iter()
                        .map(|one| Object::edited(one, |one| uri::prefix_in(one, &prefix))),
                );
            }
            client.result(&id, &format!("{{\"{}\":[{}]}}", key_of(&method), all.join(",")));
        });
    }

    /// Every page of every addon's list. One that fails is left out, and holds up no other's.
    async fn gather(
        self: &Rc<Self>,
        client: &Rc<Client>,
        method: &str,
    ) -> Vec<(Rc<Addon>, Era, Vec<String>)> {
        let mut asking = JoinSet::new();
        for (addon, served) in self.serving("resources") {
            let (client, method, shared) =
                (Rc::clone(client), method.to_owned(), Rc::clone(&self.shared));
            asking.spawn_local(async move {
                let listed =
                    all_pages((&addon, served.era), &client, &method, shared.message_limit()).await;
                let listed = listed.inspect_err(|why| {
                    (shared.warn)(&format!(
                        "addon `{}` did not list its resources: {}",
                        addon.name(),
                        text::shorten(why, 300)
                    ))
                });
                (addon, served.era, listed.unwrap_or_default())
            });
        }
        let mut all = asking.join_all().await;
        all.sort_by(|a, b| a.0.name().cmp(b.0.name()));
        all
    }

    pub(crate) fn read_resource(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        let Some(address) = request.params.uri.and_then(message::string) else {
            return client.error(
                request.id,
                code::INVALID_PARAMS,
                "`resources/read` needs a `uri`",
            );
        };
        let own = uri::split(&address).map_or(&*address, |(_, own)| own);
        let path = own
            .strip_prefix("file://")
            .map_or(own.into(), |path| percent_decode_str(path).decode_utf8_lossy());
        self.catalog.borrow().hooks.fire(Hook::PreRead, &json!({ "path": path, "uri": address }));

        let (gateway, text, address) =
            (Rc::clone(self), request.text.to_owned(), address.into_owned());
        client.answer_later(request.id, |client, id| async move {
            let Some(Owner { addon, era, uri, prefix }) =
                gateway.find_owner(&client, &address).await
            else {
                return not_found(&client, &id, &address);
            };
            let (own, is_prefixed) = (json!(uri).to_string(), !prefix.is_empty());
            let purpose =
                Purpose { uri_prefix: is_prefixed.then(|| prefix.into()), ..Purpose::default() };
            Request::with(&text, |request| {
                let swap = request.params.uri.filter(|_| is_prefixed).map(|raw| (raw, &*own));
                gateway.forward((&addon, era), &client, request, swap, purpose);
            });
        });
    }
}

fn key_of(method: &str) -> &'static str {
    if method == "resources/list" { "resources" } else { "resourceTemplates" }
}

async fn all_pages(
    addon: (&Rc<Addon>, Era),
    client: &Client,
    method: &str,
    limit: usize,
) -> Result<Vec<String>, String> {
    let (mut all, mut params, mut bytes) = (Vec::new(), json!({}), 0);
    for _ in 0..MOST_PAGES {
        let answer = match ask(addon, client, method, &params).await {
            Err(error) if code::of(&error) == Some(code::METHOD_NOT_FOUND) => return Ok(all),
            other => other?,
        };
        let page = Object::parse(&answer).unwrap_or_default();
        all.extend(
            page.get(key_of(method))
                .and_then(|json| elements(json).ok())
                .into_iter()
                .flatten()
                .map(str::to_owned),
        );
        bytes += answer.len();
        match page.string("nextCursor").filter(|cursor| !cursor.is_empty()) {
            None => return Ok(all),
            Some(_) if bytes > limit => break,
            Some(cursor) => params["cursor"] = cursor.into(),
        }
    }
    Err("its list is too long".to_owned())
}
