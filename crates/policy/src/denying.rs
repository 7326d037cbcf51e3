//! What the policies' `[tools]` tables mean for one extension, under whatever name it is installed.

use stockade_manifest::runner;
use stockade_mcp::names::{self, SEPARATOR};
use stockade_types::package::Ecosystem;
use stockade_types::{GitPackage, PluginName, SourceId, Target};

use crate::asking::{AllTools, AskList};
use crate::provenance::Provenance;
use crate::refusal::policy_name;
use crate::rules::Rules;
use crate::server::ServerEntry;

/// All that a pattern could mean an extension by. More can only deny more, so nothing here has to
/// be proved.
#[derive(Debug, Clone, Default)]
pub struct KnownAs {
    pub names: Vec<String>,
    pub sources: Vec<Target>,
    /// Whether a file that would tell could not be read. Every source then counts.
    pub is_incomplete: bool,
}

/// One key of every policy, as it holds for one extension.
#[derive(Debug, Clone, Default)]
pub struct ToolLists {
    names: Vec<String>,
    /// Each with the name of its policy.
    lists: Vec<(String, AskList)>,
}

impl KnownAs {
    pub fn of_plugin(name: &PluginName, version: &str) -> Self {
        let sources = vec![SourceId::plugin(name).at(version)];
        Self { names: vec![name.to_string()], sources, is_incomplete: false }
    }

    pub fn of_entry(server: &ServerEntry) -> Self {
        let names = server.names().map(str::to_owned).to_vec();
        let mut known = Self { names, sources: locations_of(server), is_incomplete: false };
        if let Some(source) = &server.source {
            known.add(SourceId::as_recorded(source).at(&server.version));
        }
        known.sources.extend(server.package.as_ref().map(Target::of_package));
        if let Some(command) = server.transport.command().filter(|_| server.package.is_none()) {
            for package in runner::possible_packages(command.words()) {
                known.sources.push(Target::of_package(&package));
            }
            known.sources.extend(command.words().filter_map(npm_package_holding));
        }
        known
    }

    pub fn add_provenance(&mut self, from: &Provenance, version: &str) {
        let contents = from.contains.iter().map(|(name, version)| name.clone().at(version));
        for source in from.identities(version).into_iter().chain(contents) {
            self.add(source);
        }
    }

    /// A registry's or a manifest's name for the addon is one that its tools could have had.
    fn add(&mut self, source: Target) {
        if stockade_types::check_name(source.name.as_str()).is_ok() {
            self.names.push(source.name.to_string());
        }
        self.sources.push(source);
    }

    pub fn is_from(&self, named: &Target) -> bool {
        // A source that has no version here could be at the named one.
        let at_any_version = Target { name: named.name.clone(), version: None };
        let could_be = |source: &Target| match source.version {
            Some(_) => named.stops_unfilled(source),
            None => at_any_version.stops_unfilled(source),
        };
        self.is_incomplete || self.sources.iter().any(could_be)
    }
}

/// The repositories and the addresses that an entry names, as `mcp-remote URL` does in its arguments.
pub(crate) fn locations_of(server: &ServerEntry) -> Vec<Target> {
    let mut texts: Vec<&str> =
        server.transport.command().iter().flat_map(|one| one.words()).collect();
    texts.extend(server.transport.endpoint().map(|endpoint| endpoint.url.as_str()));
    texts.extend(server.source.as_deref());
    let location = |text: &str| match GitPackage::parse_source(text) {
        Some(package) => Some(Target::of_repository(&package.ok()?)),
        None if text.starts_with("http") => Target::of_address(text),
        None => None,
    };
    texts.into_iter().filter_map(location).collect()
}

fn npm_package_holding(path: &str) -> Option<Target> {
    let (_, inside) = path.rsplit_once("node_modules/")?;
    let parts = if inside.starts_with('@') { 2 } else { 1 };
    let name = inside.split('/').take(parts).collect::<Vec<_>>().join("/");
    Some(Target { name: SourceId::package(Ecosystem::Npm, &name), version: None })
}

impl ToolLists {
    pub fn denied(rules: &Rules, known: &KnownAs) -> Self {
        Self::of(rules, known, |tools| &tools.deny, known.names.clone())
    }

    /// Unlike a denial, a question goes only by the names that the extension is installed under.
    pub fn asked(rules: &Rules, known: &KnownAs, names: &[&str]) -> Self {
        Self::of(rules, known, |tools| &tools.ask, names.iter().map(ToString::to_string).collect())
    }

    fn of(
        rules: &Rules,
        known: &KnownAs,
        key: fn(&AllTools) -> &AskList,
        names: Vec<String>,
    ) -> Self {
        let mut lists = Vec::new();
        for (owner, tools) in rules.all_tool_rules() {
            let list = key(tools).for_sources(|source| known.is_from(source));
            if !list.is_empty() {
                lists.push((policy_name(owner), list));
            }
        }
        Self { names, lists }
    }

    /// The name of the first policy whose list covers a tool. `tool` is the extension's own name for it.
    pub fn policy_covering(&self, tool: &str, is_destructive: impl Fn() -> bool) -> Option<&str> {
        if self.lists.is_empty() {
            return None;
        }
        let all_names = all_names_of(&self.names, tool);
        let all_names: Vec<_> = all_names.iter().map(String::as_str).collect();
        let covering =
            self.lists.iter().find(|(_, list)| list.find(&all_names, &is_destructive).is_some());
        covering.map(|(policy, _)| policy.as_str())
    }
}

/// Every name by which a pattern could mean a tool of an extension that has these names.
fn all_names_of(owners: &[String], tool: &str) -> Vec<String> {
    let mut all_names = vec![tool.to_owned()];
    for owner in owners {
        all_names.extend([[owner, SEPARATOR, tool].concat(), names::alias(owner, tool)]);
    }
    all_names
}

impl Rules {
    /// Each `[tools]` table, with the organisation that set it unless it is the user's own.
    pub fn all_tool_rules(&self) -> impl Iterator<Item = (Option<&str>, &AllTools)> {
        let of_orgs = self.org_policies.iter().map(|org| (Some(org.owner.as_str()), &org.tools));
        of_orgs.chain([(None, &self.config.tools)])
    }
}
