//! One addon in a team's file.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use stockade_document::{Problem, Table};
use stockade_permissions::Capabilities;
use stockade_permissions::secret::{self, SecretGrant};
use stockade_policy::offer::OfferHashes;
use stockade_types::package::Package;
use stockade_types::{AddonName, Sha256Hash, check_path, check_paths, check_variable};

use super::package::TeamPackage;
use super::places::Places;
use super::programs::{FileHashes, read_file_hashes};
use super::settings::TeamSettings;
use crate::LockedCode;

/// One `[[addons]]` table, with this machine's paths and in stored form. The fields are in the order
/// in which the file lists them.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct TeamAddon {
    pub name: AddonName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) source: Option<String>,
    /// A local program. A table has either a `command` or a `source`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) interpreter: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) binary_sha256: Option<Sha256Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) version: Option<String>,
    /// The package that a name in Stockade's registry stood for. With this key the table spells out
    /// the whole entry, so that it can still be installed once the registry has moved on.
    #[serde(rename = "package", skip_serializing_if = "Option::is_none")]
    pub(super) listed_package: Option<Package>,
    /// The address of the pack registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) bin: Option<String>,
    #[serde(flatten)]
    pub(super) package: TeamPackage,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) args: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cwd: Option<String>,
    /// The path of a file of variables, which each person has to have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env_file: Option<String>,
    /// The entry's `code`, but for the folders that an install brings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) code_folders: Vec<String>,
    /// The manifest's variables that are not to be set.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) unset_env: Vec<String>,
    /// The variables whose values each person supplies.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// The secrets that each person keeps in the secret store.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stored_secrets: Vec<SecretGrant>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) headers: BTreeMap<String, String>,
    /// The answers to a form, each as `NAME=VALUE`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) inputs: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) allow_sampling: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ca_file: Option<String>,
    /// Whether the entry has no `[capabilities]`. A table that merely lacks them gets its source's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) unconfined: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<Capabilities>,
    #[serde(flatten)]
    pub(super) settings: TeamSettings,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) files: FileHashes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definitions: Option<OfferHashes>,
    #[serde(skip_serializing_if = "LockedCode::is_empty")]
    pub code: LockedCode,
    #[serde(skip)]
    pub places: Places,
    /// Whether its file states format 1, which has no keys for the user's switches.
    #[serde(skip)]
    pub(super) is_format_1: bool,
}

impl TeamAddon {
    /// Reads a table whose placeholders `places` has filled in.
    pub(super) fn read(mut table: Table<'_>, places: &Places) -> Result<Self, Problem> {
        let path = |path: &String| check_path(path);
        let paths = |paths: &Vec<String>| check_paths(paths);
        let variables = |names: &Vec<String>| check_variables(names);
        let secrets = |secrets: &Vec<SecretGrant>| secret::check_not_both_bound_and_plain(secrets);
        let addon = Self {
            name: table.required("name")?,
            source: table.optional("source")?,
            command: table.optional("command")?,
            interpreter: table.optional("interpreter")?,
            binary_sha256: table.optional("binary_sha256")?,
            version: table.optional::<String>("version")?.filter(|version| !version.is_empty()),
            listed_package: table.optional("package")?,
            registry: table.optional("registry")?,
            bin: table.optional("bin")?,
            package: TeamPackage::read(&mut table)?,
            args: table.or_default("args")?,
            cwd: table.checked("cwd", path)?,
            env_file: table.checked("env_file", path)?,
            code_folders: table.checked("code_folders", paths)?.unwrap_or_default(),
            unset_env: table.or_default("unset_env")?,
            secrets: table.checked("secrets", variables)?.unwrap_or_default(),
            stored_secrets: table.checked("stored_secrets", secrets)?.unwrap_or_default(),
            headers: table.or_default("headers")?,
            inputs: table.or_default("inputs")?,
            allow_sampling: table.or_default("allow_sampling")?,
            ca_file: table.checked("ca_file", path)?,
            unconfined: table.or_default("unconfined")?,
            env: table.or_default("env")?,
            capabilities: table.read_table("capabilities", Capabilities::read)?,
            settings: TeamSettings::read(&mut table)?,
            files: read_file_hashes(&mut table)?,
            definitions: table.read_table("definitions", OfferHashes::read)?,
            code: table.read_table("code", LockedCode::read)?.unwrap_or_default(),
            places: places.clone(),
            is_format_1: false,
        };
        table.refuse_unknown()?;
        addon.check_keys_agree(&table)?;
        Ok(addon)
    }

    fn check_keys_agree(&self, table: &Table<'_>) -> Result<(), Problem> {
        if self.source.is_some() == self.command.is_some() {
            let problem = Problem::new("give either a `source` or a `command`");
            return Err(table.locate("source", problem));
        }
        if self.unconfined && self.capabilities.is_some() {
            let problem = Problem::new("contradicts `capabilities`").with_hint("keep one of them");
            return Err(table.locate("unconfined", problem));
        }
        if self.command.is_none() && self.interpreter.is_some() {
            return Err(table.locate("interpreter", Problem::new("needs a `command`")));
        }
        if self.command.is_some() && self.listed_package.is_some() {
            return Err(table.locate("package", Problem::new("needs a `source`")));
        }
        Ok(())
    }

    /// Lists the addon under its entry's own name, where its alias is taken.
    pub fn rename(&mut self, name: AddonName) {
        if name != self.name {
            self.settings.forget_name(&self.name);
            self.name = name;
        }
    }

    /// The table as a file has it.
    pub fn to_portable(&self) -> Value {
        let mut table = json!(self);
        self.places.make_portable(&mut table);
        table
    }

    /// Whether the package's scripts ran when the exporter installed it.
    pub fn needs_scripts(&self) -> bool {
        self.package.allow_scripts
    }
}

fn check_variables(names: &[String]) -> Result<(), Problem> {
    for name in names {
        check_variable(name)?;
    }
    Ok(())
}
