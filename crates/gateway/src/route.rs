//! A `tools/call`: past the guards, to the addon or plugin that owns the tool.

use std::rc::Rc;

use serde_json::json;
use stockade_mcp::message::{self, Body, Message, Params};
use stockade_mcp::{code, names, write};
use stockade_policy::text;

use crate::addon::{Addon, Listing};
use crate::client::Client;
use crate::gateway::Gateway;
use crate::plugin::hooks::{After, Hooks, consult};
use crate::table::Route;
use crate::{Withheld, locked};

/// `id` and `params` are slices of `text`.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) text: &'a str,
    pub(crate) id: &'a str,
    pub(crate) params: &'a Params<'a>,
}

impl Request<'_> {
    pub(crate) fn arguments(&self) -> &str {
        self.params.arguments.map_or("{}", |arguments| arguments.get())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guards {
    ToConsult,
    Passed,
}

impl Gateway {
    pub(crate) fn call(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>, guards: Guards) {
        let Request { id, params, .. } = request;
        let refuse =
            |why: &str| client.outbox.push(|out| write::error(out, id, code::INVALID_PARAMS, why));
        let Some(name) = params.name.and_then(message::string) else {
            return refuse("`tools/call` needs the name of a tool");
        };
        let owns = |owner: &str| {
            self.only
                .as_ref()
                .map_or_else(|| names::may_belong_to(owner, &name), |only| only == owner)
        };
        let catalog = self.catalog.borrow();
        let cleared = |route: &Route| self.clear(&catalog.hooks, client, request, route, guards);

        let mut trouble = catalog.outage.clone();
        for addon in catalog.addons.iter().filter(|addon| owns(addon.name())) {
            addon.retry_listing();
            match addon.listing() {
                Listing::Known(table) => match table.route(&name) {
                    Some(route) => {
                        return cleared(route)
                            .into_iter()
                            .for_each(|after| addon.call(client, request, route, after));
                    }
                    None => continue,
                },
                Listing::Failed(why) => trouble = Some(format!("addon `{}` {why}", addon.name())),
                Listing::NotRead | Listing::Wanted => {
                    return self.call_once_listed(addon, client, request);
                }
            }
        }
        for plugin in &catalog.hooks.plugins {
            if let Some(route) = plugin.table.route(&name) {
                return cleared(route)
                    .into_iter()
                    .for_each(|after| plugin.call(client, id, request.arguments(), route, after));
            }
        }
        if let Some(route) = catalog.locked.as_ref().and_then(|table| table.route(&name)) {
            return cleared(route)
                .into_iter()
                .for_each(|after| locked::call(&self.shared, client, request, route, after));
        }
        let withheld = catalog.withheld.iter().find(|withheld| owns(&withheld.addon));
        withheld.inspect(|withheld| {
            self.shared.record("call_refused", &json!({ "addon": withheld.addon }))
        });
        match trouble.or_else(|| withheld.map(Withheld::to_string)) {
            Some(why) => {
                client.outbox.push(|out| write::tool_error(out, id, &format!("stockade: {why}")))
            }
            None => refuse(&format!("Unknown tool: {}", text::shorten(&name, 200))),
        }
    }

    /// `Some`, with the call's observers, if it may go ahead now. Otherwise it has been refused,
    /// or comes round again once its guards have passed it.
    fn clear(
        self: &Rc<Self>,
        hooks: &Hooks,
        client: &Rc<Client>,
        request: Request<'_>,
        route: &Route,
        state: Guards,
    ) -> Option<Option<After>> {
        let refuse = |why: &str| client.outbox.push(|out| write::tool_error(out, request.id, why));
        let guards = hooks.guards(route).inspect_err(|why| refuse(why)).ok()?;
        if guards.is_empty() || state == Guards::Passed {
            return Some(hooks.after(route, request.arguments()));
        }
        if text::repeated_json_key(request.arguments()).is_some() {
            refuse(
                "stockade: the arguments repeat a key, so a guard and the tool could read them differently",
            );
            return None;
        }
        let (gateway, text, verdict) =
            (Rc::clone(self), request.text.to_owned(), consult(guards, route, request.arguments()));
        client.answer_later(request.id, |client, id| async move {
            match verdict.await {
                Some(objection) => {
                    client.outbox.push(|out| write::tool_error(out, &id, &objection))
                }
                None => gateway.call_again(&client, &text, Guards::Passed),
            }
        });
        None
    }

    fn call_once_listed(
        self: &Rc<Self>,
        addon: &Rc<Addon>,
        client: &Rc<Client>,
        request: Request<'_>,
    ) {
        let (gateway, addon, text) = (Rc::clone(self), Rc::clone(addon), request.text.to_owned());
        client.answer_later(request.id, |client, id| async move {
            match addon.settled_listing().await {
                Listing::Failed(why) => {
                    client.outbox.push(|out| write::tool_error(out, &id, &addon.failure(&why)))
                }
                _ => gateway.call_again(&client, &text, Guards::ToConsult),
            }
        });
    }

    /// The rules may have changed during the wait, so the call is routed afresh.
    fn call_again(self: &Rc<Self>, client: &Rc<Client>, text: &str, guards: Guards) {
        self.follow_rules();
        if let Ok(Message { text, body: Body::Request { id, params, .. } }) =
            Message::parse(text.as_bytes())
        {
            self.call(client, Request { text, id, params: &params }, guards);
        }
    }
}
