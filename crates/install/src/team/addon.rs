//! One addon in a team file.

use std::collections::BTreeMap;

use serde::Serialize;
use stockade_document::{Problem, Table};
use stockade_launch::UserContext;
use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{Capabilities, Grants};
use stockade_policy::asking::AllTools;
use stockade_policy::server::ServerEntry;
use stockade_redact::is_secret_name;
use stockade_store::Additions;
use stockade_types::{AddonName, check_path, check_variable, template};

use super::export::Export;
use super::package::TeamPackage;
use super::portable::{to_local, to_portable};
use crate::{Candidate, Context, Error, Request, Source};

/// One `[[addons]]` table. The fields are in the order in which the file lists them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct TeamAddon {
    pub name: AddonName,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    /// A local program. A table has either a `command` or a `source`.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    /// The address of the pack registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bin: Option<String>,
    #[serde(flatten)]
    package: TeamPackage,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    args: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<String>,
    /// The path of a file of variables, which each person has to have.
    #[serde(skip_serializing_if = "Option::is_none")]
    env_file: Option<String>,
    /// The manifest's variables that are not to be set.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unset_env: Vec<String>,
    /// The variables whose values each person supplies in their own environment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// The secrets that each person keeps with `stockade secret set`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stored_secrets: Vec<SecretGrant>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    /// The answers to a form, each as `NAME=VALUE`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inputs: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    allow_sampling: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    ca_file: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    capabilities: Option<Capabilities>,
    #[serde(skip_serializing_if = "AllTools::is_empty")]
    tools: AllTools,
}

impl TeamAddon {
    /// Describes an installed addon, without any secret's value.
    pub fn of(user: &UserContext, server: &ServerEntry) -> Result<Self, Error> {
        let receipt = user.store.nearest_receipt(server)?;
        let Export { source, version, additions, headers, secret_variables } =
            Export::of(server, receipt.as_ref())?;
        let portable = |text: &str| to_portable(user, text);

        let mut secrets = secret_variables;
        let mut capabilities = server.capabilities.clone();
        if let Some(capabilities) = &mut capabilities {
            secrets.extend(capabilities.take_variables(is_secret_name));
            capabilities.replace_paths(|path| Some(portable(path)));
        }
        secrets.sort();
        secrets.dedup();

        let keys = server.transport.keys();
        let program = template::display(&keys.stdio.command.unwrap_or_default());
        let inputs =
            additions.inputs.iter().map(|(name, value)| format!("{name}={}", portable(value)));
        let env = additions.env.iter().map(|(name, value)| (name.clone(), portable(value)));
        Ok(Self {
            name: server.name.clone(),
            source: source.as_deref().map(portable),
            command: if source.is_none() { Some(portable(&program)) } else { None },
            version,
            registry: server.registry.clone(),
            bin: additions.bin,
            package: TeamPackage::of(user, server, &additions.package)?,
            args: additions.args.iter().map(|argument| portable(argument)).collect(),
            cwd: additions.cwd.as_deref().map(portable),
            env_file: server.env_file.as_deref().map(portable),
            unset_env: additions.unset_env,
            secrets,
            stored_secrets: server.secrets.clone(),
            headers,
            inputs: inputs.collect(),
            allow_sampling: server.allow_sampling,
            ca_file: keys.http.ca_file.as_deref().map(portable),
            env: env.collect(),
            capabilities,
            tools: AllTools { ask: server.tools.ask.clone() },
        })
    }

    /// Whether `installed` is this addon. A person may have it ask about more than the team does.
    pub fn is_met_by(&self, installed: &Self) -> bool {
        let mut wanted = Self { tools: installed.tools.clone(), ..self.clone() };
        wanted.tools.ask.add_all(&self.tools.ask);
        wanted == *installed
    }

    /// Reads one table. `above` holds the addons that the file has listed so far.
    pub(super) fn read(mut table: Table<'_>, above: &[Self]) -> Result<Self, Problem> {
        let check_new_name = |name: &AddonName| {
            if above.iter().any(|addon| addon.name == *name) {
                return Err(Problem::new(format!("`{name}` is listed twice")));
            }
            Ok(())
        };
        let addon = Self {
            name: table.required_checked("name", check_new_name)?,
            source: table.optional("source")?,
            command: table.optional("command")?,
            version: table.optional::<String>("version")?.filter(|version| !version.is_empty()),
            registry: table.optional("registry")?,
            bin: table.optional("bin")?,
            package: TeamPackage::read(&mut table)?,
            args: table.or_default("args")?,
            cwd: table.checked("cwd", |path: &String| check_path(path))?,
            env_file: table.checked("env_file", |path: &String| check_path(path))?,
            unset_env: table.or_default("unset_env")?,
            secrets: table
                .checked("secrets", |names: &Vec<String>| check_variables(names))?
                .unwrap_or_default(),
            stored_secrets: table.or_default("stored_secrets")?,
            headers: table.or_default("headers")?,
            inputs: table.or_default("inputs")?,
            allow_sampling: table.or_default("allow_sampling")?,
            ca_file: table.checked("ca_file", |path: &String| check_path(path))?,
            env: table.or_default("env")?,
            capabilities: table.table("capabilities")?.map(Capabilities::read).transpose()?,
            tools: AllTools::read(table.table_or_empty("tools")?)?,
        };
        table.refuse_unknown()?;
        if addon.source.is_some() == addon.command.is_some() {
            let problem = Problem::new("give either a `source` or a `command`");
            return Err(table.locate("source", problem));
        }
        Ok(addon)
    }

    /// Returns the source on this machine, at the listed version if the source can select one.
    pub fn source(&self, user: &UserContext) -> Result<Source, Error> {
        let Some(written) = &self.source else {
            let command = self.command.as_deref().unwrap_or_default();
            return Ok(Source::Command(to_local(user, command)));
        };
        let mut source = Source::parse(&to_local(user, written))?;
        if let Source::Pack { version, .. } | Source::Official { version, .. } = &mut source
            && version.is_none()
        {
            version.clone_from(&self.version);
        }
        Ok(source)
    }

    /// Drafts the addon on this machine. Fails if the source now has another version.
    pub fn candidate(&self, context: Context<'_>) -> Result<Candidate, Error> {
        let user = context.user;
        let loaded = self.source(user)?.load(context)?.download_bundle(context)?;
        let mut candidate = Candidate::draft(user, loaded, self.request(user))?;
        candidate.server.env_file = self.env_file.as_deref().map(|path| to_local(user, path));
        candidate.server.tools.ask.clone_from(&self.tools.ask);
        candidate.check_own_secrets(user)?;

        let available = &candidate.server.version;
        if let Some(wanted) = &self.version
            && !available.is_empty()
            && wanted != available
        {
            return Err(Error::NoVersion { name: self.name.to_string(), wanted: wanted.clone() });
        }
        Ok(candidate)
    }

    fn request(&self, user: &UserContext) -> Request {
        let local = |text: &str| to_local(user, text);
        let mut grants = Grants { secrets: self.stored_secrets.clone(), ..Grants::default() };
        // Granting a variable would add a `[capabilities]` table to an addon that has none.
        if let Some(capabilities) = &self.capabilities {
            grants.env.clone_from(&self.secrets);
            // As additions, the team's protections outlast an update to a manifest without them.
            grants.protect = capabilities.permissions().protect;
        }
        let inputs = self.inputs.iter().filter_map(|input| input.split_once('='));
        let additions = Additions {
            grants,
            env: self.env.iter().map(|(name, value)| (name.clone(), local(value))).collect(),
            args: self.args.iter().map(|argument| local(argument)).collect(),
            cwd: self.cwd.as_deref().map(local),
            unset_env: self.unset_env.clone(),
            bin: self.bin.clone(),
            package: self.package.options(user),
            allow_sampling: self.allow_sampling,
            inputs: inputs.map(|(name, value)| (name.to_owned(), local(value))).collect(),
            headers: self.headers.clone().into_iter().collect(),
            ca_file: self.ca_file.as_deref().map(local),
            ..Additions::default()
        };
        Request {
            name: Some(self.name.to_string()),
            additions,
            capabilities: self.capabilities.clone(),
        }
    }
}

fn check_variables(names: &[String]) -> Result<(), Problem> {
    for name in names {
        check_variable(name)?;
    }
    Ok(())
}
