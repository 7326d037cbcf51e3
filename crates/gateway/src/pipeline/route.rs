//! Finds the extension that a request is for.

use std::rc::Rc;

use stockade_diagnostics::text;
use stockade_mcp::message::Request;
use stockade_types::AddonName;

use super::waited::Waited;
use crate::backend::addon::{Addon, Listing, Served};
use crate::catalog::{Catalog, ListedAddon, OwnName};
use crate::failure::{AddonFailure, Reason, Refusal};
use crate::flow::Callee;
use crate::plugin::Plugin;
use crate::shared::Shared;
use crate::table::Definition;

/// A name from a client is shortened to this in a message.
const MAX_QUOTED_NAME_LENGTH: usize = 200;

/// What a request is addressed to. This is a name, so it stays meaningful when the rules change.
#[derive(Clone)]
pub(crate) enum Target {
    /// The tool that the request names.
    Tool,
    /// The same, where the request is known to be the model's and not a page's.
    ToolForModel,
    /// The prompt that the request names.
    Prompt,
    /// One addon. `uri_prefix` goes before the addresses in its answer.
    Addon { name: AddonName, uri_prefix: Option<Rc<str>> },
}

impl Target {
    pub(crate) fn addon(name: &AddonName) -> Self {
        Self::Addon { name: name.clone(), uri_prefix: None }
    }
}

/// What a target means in one catalog.
pub(super) enum Route {
    Addon(AddonRoute),
    Plugin(Rc<Plugin>, Rc<Definition>),
    Console(Rc<Definition>),
}

pub(super) struct AddonRoute {
    pub(super) addon: Rc<Addon>,
    named: Named,
    /// Goes before the addresses of resources in the answer.
    pub(super) uri_prefix: Option<Rc<str>>,
}

/// What a request to an addon asks for by name.
enum Named {
    Tool(Rc<Definition>),
    Prompt(Rc<Definition>),
    Nothing,
}

pub(super) enum NoRoute {
    /// The addon that may have the route has not yet said what it offers.
    Unlisted(Rc<Addon>),
    Refused(Box<Refusal>),
}

impl From<Refusal> for NoRoute {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(Box::new(refusal))
    }
}

impl Route {
    /// `None` unless the request calls a tool.
    pub(super) fn tool(&self) -> Option<&Rc<Definition>> {
        match self {
            Self::Addon(route) => route.tool(),
            Self::Plugin(_, tool) | Self::Console(tool) => Some(tool),
        }
    }

    /// What the flow rule takes the request to call. The console has no labels.
    pub(super) fn callee(&self, method: &str) -> Option<Callee<'_>> {
        match self {
            Self::Addon(route) => route.callee(method),
            Self::Plugin(plugin, tool) => Some(Callee::Plugin(&plugin.installed, tool)),
            Self::Console(_) => None,
        }
    }
}

impl AddonRoute {
    pub(super) fn callee(&self, method: &str) -> Option<Callee<'_>> {
        match self.tool() {
            Some(tool) => Some(Callee::Tool(&self.addon.entry, tool)),
            None => self.addon.callee_of(method),
        }
    }

    pub(super) fn tool(&self) -> Option<&Rc<Definition>> {
        match &self.named {
            Named::Tool(tool) => Some(tool),
            Named::Prompt(_) | Named::Nothing => None,
        }
    }

    /// The addon's own name for what the request names, as JSON.
    pub(super) fn own_name_json(&self) -> Option<&str> {
        match &self.named {
            Named::Tool(definition) | Named::Prompt(definition) => Some(&definition.own_name_json),
            Named::Nothing => None,
        }
    }
}

pub(super) fn route(
    shared: &Shared,
    catalog: &Catalog,
    request: &Request<'_>,
    target: &Target,
    waited: &Waited,
) -> Result<Route, NoRoute> {
    let found = match target {
        Target::Tool => {
            let name = request.name().ok_or(Refusal::NoToolName)?;
            match route_tool(shared, catalog, &name, waited) {
                Err(NoRoute::Refused(refusal)) if matches!(*refusal, Refusal::UnknownTool(_)) => {
                    route_for_page(shared, catalog, &name)
                }
                found => found,
            }
        }
        Target::ToolForModel => {
            let name = request.name().ok_or(Refusal::NoToolName)?;
            let found = route_tool(shared, catalog, &name, waited);
            if let Some(tool) = found.as_ref().ok().and_then(Route::tool)
                && tool.app.is_hidden_from_model
            {
                let owner = tool.id.owner().to_owned();
                return Err(Refusal::OnlyForPages { owner, name: quoted(&name) }.into());
            }
            found
        }
        Target::Prompt => route_prompt(catalog, &request.name().unwrap_or_default()),
        Target::Addon { name, uri_prefix } => route_addon(catalog, name, uri_prefix.clone()),
    };
    match (found, &waited.for_start) {
        // The saved offer had the name, but the process that has just started does not offer it.
        (Err(NoRoute::Refused(refusal)), Some(addon)) if refusal.is_about_the_name() => {
            let reason = match addon.listing().unapproved() {
                Some(unapproved) => Reason::UnapprovedDefinitions(unapproved.clone()),
                None => AddonFailure::OfferChanged.into(),
            };
            Err(Refusal::NotOffered { addon: addon.name().clone(), reason }.into())
        }
        (found, _) => found,
    }
}

fn route_tool(
    shared: &Shared,
    catalog: &Catalog,
    name: &str,
    waited: &Waited,
) -> Result<Route, NoRoute> {
    let mut failed_listing = None;
    for addon in catalog.addons.iter().filter(|addon| shared.could_own(addon.served_name(), name)) {
        if !waited.for_listing {
            addon.retry_listing();
        }
        match addon.request_listing() {
            Listing::Known(served) => {
                let Some(tool) = served.tools.get(name) else { continue };
                return Ok(to_addons_tool(catalog, addon, &served, tool));
            }
            Listing::Failed(failure) => failed_listing = Some(not_offered(addon.name(), failure)),
            _ => return Err(NoRoute::Unlisted(Rc::clone(addon))),
        }
    }
    for plugin in &catalog.hooks.plugins {
        if let Some(tool) = plugin.tools.get(name) {
            return Ok(Route::Plugin(Rc::clone(plugin), Rc::clone(tool)));
        }
    }
    if let Some(tool) = catalog.console_tools.as_ref().and_then(|tools| tools.get(name)) {
        return Ok(Route::Console(Rc::clone(tool)));
    }
    Err(failed_listing.unwrap_or_else(|| why_no_tool(shared, catalog, name)).into())
}

fn to_addons_tool(
    catalog: &Catalog,
    addon: &Rc<Addon>,
    served: &Served,
    tool: &Rc<Definition>,
) -> Route {
    let uri_prefix = if served.has("resources") { catalog.uri_prefix(addon) } else { None };
    let named = Named::Tool(Rc::clone(tool));
    Route::Addon(AddonRoute { addon: Rc::clone(addon), named, uri_prefix })
}

/// An app's page calls its addon's tools by their own names.
fn route_for_page(shared: &Shared, catalog: &Catalog, name: &str) -> Result<Route, NoRoute> {
    let with_apps = if shared.only.is_none() { catalog.addons_with_apps() } else { Vec::new() };
    match catalog.tool_for_page(&with_apps, name) {
        OwnName::Tool(owner, tool) => {
            Ok(to_addons_tool(catalog, &owner.addon, &owner.served, &tool))
        }
        OwnName::Ambiguous(addons) => {
            Err(Refusal::AmbiguousTool { name: quoted(name), addons }.into())
        }
        OwnName::Unknown => Err(Refusal::UnknownTool(quoted(name)).into()),
    }
}

fn why_no_tool(shared: &Shared, catalog: &Catalog, name: &str) -> Refusal {
    if let Some(outage) = &catalog.outage {
        return Refusal::Outage(outage.clone());
    }
    let could_own = |extension: &str| shared.could_own(extension, name);
    if let Some(withheld) =
        catalog.withheld.iter().find(|one| could_own(catalog.served_name_of(one)))
    {
        return Refusal::Withheld { extension: withheld.clone(), tool: quoted(name) };
    }
    for table in catalog.tool_tables_of(could_own) {
        if let Some(why) = table.why_hidden(name) {
            let owner = table.owner.clone();
            return Refusal::HiddenTool { owner, name: quoted(name), why: why.clone() };
        }
    }
    Refusal::UnknownTool(quoted(name))
}

fn route_prompt(catalog: &Catalog, name: &str) -> Result<Route, NoRoute> {
    let (ListedAddon { addon, .. }, prompt) =
        find_prompt(catalog, name).map_err(NoRoute::Refused)?;
    let uri_prefix = catalog.uri_prefix(&addon);
    Ok(Route::Addon(AddonRoute { addon, named: Named::Prompt(prompt), uri_prefix }))
}

/// The prompt that clients know by this name, and its addon.
pub(crate) fn find_prompt(
    catalog: &Catalog,
    name: &str,
) -> Result<(ListedAddon, Rc<Definition>), Box<Refusal>> {
    let addons = catalog.addons_with("prompts");
    for listed in &addons {
        if let Some(prompt) = listed.served.prompts.get(name) {
            return Ok((listed.clone(), Rc::clone(prompt)));
        }
    }
    for listed in &addons {
        if let Some(why) = listed.served.prompts.why_hidden(name) {
            let owner = listed.addon.name().to_string();
            return Err(
                Refusal::HiddenPrompt { owner, name: quoted(name), why: why.clone() }.into()
            );
        }
    }
    Err(Refusal::UnknownPrompt(quoted(name)).into())
}

fn route_addon(
    catalog: &Catalog,
    name: &AddonName,
    uri_prefix: Option<Rc<str>>,
) -> Result<Route, NoRoute> {
    let Some(addon) = catalog.addons.iter().find(|addon| addon.name() == name) else {
        return Err(not_offered(name, AddonFailure::Replaced).into());
    };
    let addon = Rc::clone(addon);
    match addon.request_listing() {
        Listing::Known(_) => {
            Ok(Route::Addon(AddonRoute { addon, named: Named::Nothing, uri_prefix }))
        }
        Listing::Failed(failure) => Err(not_offered(name, failure).into()),
        _ => Err(NoRoute::Unlisted(addon)),
    }
}

fn not_offered(addon: &AddonName, failure: AddonFailure) -> Refusal {
    Refusal::NotOffered { addon: addon.clone(), reason: failure.into() }
}

pub(super) fn quoted(name: &str) -> String {
    text::shorten(name, MAX_QUOTED_NAME_LENGTH).into_owned()
}
