//! A `tools/call`: past the guards, to the addon or plugin that owns the tool.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::json;
use stockade_diagnostics::text;
use stockade_mcp::revision::Era;
use stockade_mcp::{code, message, names, translate};

use crate::addon::{Addon, Listing, Purpose};
use crate::client::Client;
use crate::gateway::Gateway;
use crate::plugin::hooks::{After, Hooks, consult};
use crate::request::Request;
use crate::table::Route;
use crate::{Withheld, locked};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guards {
    ToConsult,
    Passed,
}

impl Gateway {
    pub(crate) fn call(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        let Request { id, params, .. } = request;
        let Some((name, raw_name)) = params.name.and_then(|raw| Some((message::string(raw)?, raw)))
        else {
            return client.error(id, code::INVALID_PARAMS, "`tools/call` needs the name of a tool");
        };
        if !(self.searches && self.call_searching(client, request, &name)) {
            self.call_tool(client, request, (&name, raw_name), Guards::ToConsult);
        }
    }

    fn call_tool(
        self: &Rc<Self>,
        client: &Rc<Client>,
        request: Request<'_>,
        (name, raw_name): (&str, &str),
        guards: Guards,
    ) {
        let owns = |owner: &str| {
            self.only
                .as_ref()
                .map_or_else(|| names::may_belong_to(owner, name), |only| only == owner)
        };
        let (catalog, id) = (self.catalog.borrow(), request.id);
        let cleared = |route: &Route| self.clear(&catalog.hooks, client, request, route, guards);

        let mut trouble = catalog.outage.clone();
        for addon in catalog.addons.iter().filter(|addon| owns(addon.name())) {
            addon.retry_listing();
            match addon.listing() {
                Listing::Known(served) => {
                    let Some(route) = served.tools.route(name) else { continue };
                    let Some(after) = cleared(route) else { return };
                    let has_bare_output = (client.era, served.era) == (Era::Legacy, Era::Modern)
                        && translate::has_bare_output(served.tools.definition(route));
                    let uri_prefix =
                        served.has("resources").then(|| self.uri_prefix(addon)).flatten();
                    let purpose = Purpose {
                        tool: Some(Arc::clone(&route.tool)),
                        after,
                        uri_prefix,
                        has_bare_output,
                    };
                    return self.forward(
                        (addon, served.era),
                        client,
                        request,
                        Some((raw_name, &route.raw_name)),
                        purpose,
                    );
                }
                Listing::Failed(why) => trouble = Some(format!("addon `{}` {why}", addon.name())),
                _ => return self.call_once_listed(addon, client, request),
            }
        }
        for plugin in &catalog.hooks.plugins {
            if let Some(route) = plugin.table.route(name) {
                return cleared(route)
                    .into_iter()
                    .for_each(|after| plugin.call(client, id, request.arguments(), route, after));
            }
        }
        if let Some(route) = catalog.locked.as_ref().and_then(|table| table.route(name)) {
            return cleared(route)
                .into_iter()
                .for_each(|after| locked::call(&self.shared, client, request, route, after));
        }
        let withheld = catalog.withheld.iter().find(|withheld| owns(&withheld.addon));
        withheld.inspect(|withheld| {
            self.shared.record("call_refused", &json!({ "addon": withheld.addon }))
        });
        let held = || {
            self.tables_of(owns)
                .iter()
                .find_map(|table| Some(format!("`{name}` {}", table.why_held(name)?)))
        };
        match trouble.or_else(|| withheld.map(Withheld::to_string)).or_else(held) {
            Some(why) => client.tool_error(id, &format!("stockade: {why}")),
            None => client.error(
                id,
                code::INVALID_PARAMS,
                &format!("Unknown tool: {}", text::shorten(name, 200)),
            ),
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
        let guards =
            hooks.guards(route).inspect_err(|why| client.tool_error(request.id, why)).ok()?;
        if guards.is_empty() || state == Guards::Passed {
            return Some(hooks.after(route, request.arguments()));
        }
        if stockade_json::check_unique_keys(request.arguments()).is_err() {
            let why =
                "the arguments repeat a key, so a guard and the tool could read them differently";
            client.tool_error(request.id, &format!("stockade: {why}"));
            return None;
        }
        let (gateway, text, verdict) =
            (Rc::clone(self), request.text.to_owned(), consult(guards, route, request.arguments()));
        client.answer_later(request.id, |client, id| async move {
            match verdict.await {
                Some(objection) => client.tool_error(&id, &objection),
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
                Listing::Failed(why) => client.tool_error(&id, &addon.failure(&why)),
                _ => gateway.call_again(&client, &text, Guards::ToConsult),
            }
        });
    }

    /// The rules may have changed during the wait, so the call is routed afresh.
    pub(crate) fn call_again(self: &Rc<Self>, client: &Rc<Client>, text: &str, guards: Guards) {
        self.follow_rules();
        Request::with(text, |request| {
            let name = request.params.name.and_then(|raw| Some((message::string(raw)?, raw)));
            name.into_iter()
                .for_each(|(name, raw)| self.call_tool(client, request, (&name, raw), guards));
        });
    }
}
