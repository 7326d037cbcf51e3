//! What the gateway answers from its records: its welcome, and the lists of tools and prompts.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use serde_json::{Value, json};
use stockade_json::Object;
use stockade_mcp::revision::{Era, Revision};
use stockade_mcp::tool::Tool;
use stockade_mcp::translate;

use crate::addon::{Addon, Listing, Served};
use crate::client::Client;
use crate::gateway::Gateway;
use crate::request::Request;
use crate::table::ToolTable;
use crate::{locked, search};

impl Gateway {
    /// The addons whose offers are known now.
    pub(crate) fn served(&self) -> Vec<(Rc<Addon>, Rc<Served>)> {
        let known = |addon: Rc<Addon>| match addon.listing() {
            Listing::Known(served) => Some((addon, served)),
            _ => None,
        };
        self.addons().into_iter().filter_map(known).collect()
    }

    pub(crate) fn serving(&self, capability: &str) -> Vec<(Rc<Addon>, Rc<Served>)> {
        self.served().into_iter().filter(|(_, served)| served.has(capability)).collect()
    }

    /// The tools that are known now.
    pub(crate) fn tables(&self) -> Vec<Rc<ToolTable>> {
        self.tables_of(|_| true)
    }

    /// Of the addons, only those that `is_wanted` names are looked at, and so perhaps started.
    pub(crate) fn tables_of(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Rc<ToolTable>> {
        let catalog = self.catalog.borrow();
        let of_addons =
            catalog.addons.iter().filter(|addon| is_wanted(addon.name())).filter_map(|addon| {
                match addon.listing() {
                    Listing::Known(served) => Some(Rc::clone(&served.tools)),
                    _ => None,
                }
            });
        let of_plugins = catalog.hooks.plugins.iter().map(|plugin| Rc::clone(&plugin.table));
        of_addons.chain(of_plugins).chain(catalog.locked.clone()).collect()
    }

    pub(crate) fn tools_stamp(&self) -> u64 {
        stamp(self.tables().iter().filter(|table| !table.tools.is_empty()).map(|table| table.stamp))
    }

    /// For each of [`crate::listener::LISTS`], a number that changes when it does.
    pub(crate) fn stamps(&self) -> [u64; 3] {
        let with_resources =
            self.serving("resources").into_iter().map(|(addon, _)| addon.name().to_owned());
        [
            if self.searches { 0 } else { self.tools_stamp() },
            stamp(self.serving("prompts").iter().map(|(_, served)| served.prompts.stamp)),
            stamp(with_resources) ^ self.shared.resource_changes.get(),
        ]
    }

    /// `list` is a place in [`crate::listener::LISTS`].
    pub(crate) fn note_listed(&self, client: &Client, list: usize) {
        if client.era == Era::Legacy {
            client.peer.listener.seen[list].set(Some(self.stamps()[list]));
        }
    }

    pub(crate) fn welcome(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        let (all, mut capabilities) = (self.served(), json!({ "tools": { "listChanged": true } }));
        for (capability, details) in [
            ("prompts", json!({ "listChanged": true })),
            (
                "resources",
                json!({ "listChanged": true, "subscribe": all.iter().any(|(_, served)| served.takes_subscriptions()) }),
            ),
            ("completions", json!({})),
            ("logging", json!({})),
        ] {
            if all.iter().any(|(_, served)| served.has(capability)) {
                capabilities[capability] = details;
            }
        }
        let mut welcome = match client.peer.revision.get().filter(|_| client.era == Era::Legacy) {
            Some(revision) => {
                json!({ "protocolVersion": revision.date(), "capabilities": capabilities, "serverInfo": translate::own_info() })
            }
            None => {
                json!({ "supportedVersions": [Revision::MODERN.date()], "capabilities": capabilities })
            }
        };
        let instructions = all.iter().filter_map(|(addon, served)| {
            let own = served.instructions.as_ref()?;
            Some(if self.only.is_some() {
                own.clone()
            } else {
                format!(
                    "# From the addon `{0}`, about the tools named `{0}__…`\n\n{own}",
                    addon.name()
                )
            })
        });
        if let Some(text) = instructions.reduce(|all, next| all + "\n\n" + &next) {
            welcome["instructions"] = text.into();
        }
        client.result(request.id, &welcome.to_string());
    }

    pub(crate) fn list_tools(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        self.note_listed(client, 0);
        if self.searches {
            return client.result(
                request.id,
                &json!({ "tools": search::tools(&self.owners()) }).to_string(),
            );
        }
        let tables = self.tables();
        client.result(
            request.id,
            &listing("tools", tables.iter().flat_map(|table| &table.tools), client.era),
        );
    }

    pub(crate) fn list_prompts(self: &Rc<Self>, client: &Rc<Client>, request: Request<'_>) {
        let all = self.serving("prompts");
        // A legacy client was welcomed once, perhaps while there were some.
        if all.is_empty() && client.era == Era::Modern {
            return request.is_unknown_to(client);
        }
        self.note_listed(client, 1);
        client.result(
            request.id,
            &listing(
                "prompts",
                all.iter().flat_map(|(_, served)| &served.prompts.tools),
                client.era,
            ),
        );
    }

    /// The names of those that have tools.
    fn owners(&self) -> Vec<String> {
        let (served, catalog) = (self.served(), self.catalog.borrow());
        let addons = served.iter().map(|(addon, served)| (addon.name(), &served.tools));
        let plugins = catalog.hooks.plugins.iter().map(|plugin| (plugin.name(), &plugin.table));
        let all =
            addons.chain(plugins).chain(catalog.locked.iter().map(|table| (locked::OWNER, table)));
        all.filter(|(_, table)| !table.tools.is_empty()).map(|(name, _)| name.to_owned()).collect()
    }
}

fn stamp(parts: impl Iterator<Item = impl Hash>) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.for_each(|part| part.hash(&mut hasher));
    hasher.finish()
}

/// All on one page: many clients never ask for a second.
pub(crate) fn listing<'t>(
    key: &str,
    all: impl Iterator<Item = &'t (String, Tool)>,
    era: Era,
) -> String {
    let mut out = format!("{{\"{key}\":[").into_bytes();
    for (index, (alias, tool)) in all.enumerate() {
        let (name, definition) = (Value::from(alias.as_str()), tool.definition.get());
        out.extend((index > 0).then_some(b','));
        match era == Era::Legacy
            && definition.contains("outputSchema")
            && translate::has_bare_output(definition)
        {
            true => out.extend(
                Object::edited(&translate::tool_for_legacy(definition), |tool| {
                    tool.set("name", name)
                })
                .bytes(),
            ),
            false => tool.write_as(&mut out, &name.to_string()),
        }
    }
    out.extend(b"]}");
    String::from_utf8(out).unwrap_or_default()
}
