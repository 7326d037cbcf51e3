//! The tools' definitions as one caller gets them. That depends on its era, on whether it shows
//! apps, and on which other addons are served.

use std::borrow::Cow;

use stockade_json::Object;
use stockade_mcp::repair::SchemaIds;
use stockade_mcp::revision::{Era, Revision};
use stockade_mcp::{apps, task, translate};

use crate::catalog::{Catalog, ListedAddon, OwnName};
use crate::client::Caller;
use crate::shared::Shared;
use crate::table::Definition;

pub(super) struct ToolList<'a> {
    pub(super) shared: &'a Shared,
    pub(super) catalog: &'a Catalog,
    pub(super) caller: &'a Caller,
}

impl ToolList<'_> {
    /// The result of `tools/list`. It is one page, since many clients never ask for a second.
    pub(super) fn all(&self) -> String {
        let is_shared_entry = self.shared.only.is_none();
        let shows_apps = apps::is_declared(&self.caller.profile().capabilities);
        let tables = self.catalog.tool_tables();
        let with_apps = self.catalog.addons_with_apps();
        let has_pages = is_shared_entry && shows_apps && !with_apps.is_empty();

        let mut definitions = Vec::new();
        for table in &tables {
            let owner = self.addon_named(&table.owner);
            for tool in &table.served {
                // A client that knows no apps would show the tool to its model.
                if tool.app.is_hidden_from_model && is_shared_entry && !shows_apps {
                    continue;
                }
                let mut json = self.definition(tool, owner.as_ref());
                // The client takes all these for one server's tools, and would let a page call any.
                if has_pages && !table.has_an_app {
                    json = Object::edited(&json, apps::reserve_for_model).into();
                }
                definitions.push(json);
            }
        }
        if has_pages {
            definitions.extend(self.under_own_names(&with_apps).into_iter().map(Cow::Owned));
        }
        as_result(definitions)
    }

    /// A result that lists only these tools.
    pub(super) fn of<'t>(&self, tools: impl Iterator<Item = &'t Definition>) -> String {
        let owner_of = |tool: &Definition| self.addon_named(tool.id.owner());
        as_result(Vec::from_iter(tools.map(|tool| self.definition(tool, owner_of(tool).as_ref()))))
    }

    /// Some clients let a page call only what is listed, and a page knows no prefixed name.
    fn under_own_names(&self, with_apps: &[ListedAddon]) -> Vec<String> {
        let mut definitions = Vec::new();
        for tool in with_apps.iter().flat_map(|listed| &listed.served.tools.served) {
            if let OwnName::Tool(owner, _) = self.catalog.tool_for_page(with_apps, &tool.own_name) {
                definitions.push(Object::edited(&self.definition(tool, Some(&owner)), |alias| {
                    alias.set("name", &tool.own_name_json);
                    apps::reserve_for_pages(alias);
                }));
            }
        }
        definitions
    }

    fn addon_named(&self, name: &str) -> Option<ListedAddon> {
        let addon = self.catalog.addons.iter().find(|addon| addon.name() == name)?;
        Some(ListedAddon { addon: addon.clone(), served: addon.served()? })
    }

    /// `owner` is `None` for a tool that is no addon's.
    fn definition<'t>(&self, tool: &'t Definition, owner: Option<&ListedAddon>) -> Cow<'t, str> {
        let mut json = Cow::Borrowed(tool.served_json.as_str());
        if self.caller.era == Era::Legacy && tool.has_bare_output {
            json = translate::tool_for_legacy(&json).into();
        }
        let Some(ListedAddon { addon, served }) = owner else { return json };

        if let Some(confined) = crate::apps::confined(self.shared, &addon.entry, &json) {
            json = confined.into();
        }
        if !tool.app.pages.is_empty()
            && let Some(prefix) = self.catalog.uri_prefix(addon)
        {
            json = Object::edited(&json, |tool| apps::prefix_links(tool, &prefix)).into();
        }
        // A modern addon may make a task of any call, but a legacy client has to ask for one.
        if self.caller.era == Era::Legacy
            && self.caller.client.revision.get() == Some(Revision::NEWEST_LEGACY)
            && served.era == Era::Modern
            && task::is_declared(served.capabilities())
        {
            json = Object::edited(&json, task::allow_for_tool).into();
        }
        json
    }
}

fn as_result(mut definitions: Vec<Cow<'_, str>>) -> String {
    SchemaIds::separate(&mut definitions);
    format!(r#"{{"tools":[{}]}}"#, definitions.join(","))
}
