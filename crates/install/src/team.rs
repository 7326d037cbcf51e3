//! A team's addons as one file: `addon export` writes it, and `addon apply` reads it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde_json::json;
use stockade_document::{Document, Problem, Table, check_format};
use stockade_launch::UserContext;
use stockade_permissions::Capabilities;
use stockade_permissions::secret::{SecretGrant, reference};
use stockade_policy::server::ServerEntry;
use stockade_redact::{Redactor, names_a_secret, secrets_among};
use stockade_store::{Additions, file};
use stockade_types::{check_name, template};

use crate::update::as_it_stands;
use crate::{Candidate, Context, Error, Request, Source};

const FORMAT_VERSION: u64 = 1;

/// One addon. A path in the user's home is written from `~/`, here and in every text below.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Member {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    /// A local program, in place of a source.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bin: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    args: Vec<String>,
    /// Variables whose values each person supplies, in their own environment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// The secrets that each person keeps with `stockade secret set`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stored_secrets: Vec<SecretGrant>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    /// Each is `NAME=VALUE`.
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
}

pub fn render_team(members: &[Member]) -> String {
    stockade_store::to_toml_text(&json!({ "format_version": FORMAT_VERSION, "addons": members }))
}

pub fn read_team(path: &Path) -> Result<Vec<Member>, Error> {
    let parse = |bytes: &[u8]| {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        root.checked("format_version", |version| check_format(*version, FORMAT_VERSION))?;
        let mut members = Vec::new();
        for table in root.tables("addons")? {
            members.push(Member::read(table, &members)?);
        }
        root.refuse_unknown().map(|()| members)
    };
    Ok(parse(&file::read(path, file::LARGEST_BYTES)?)
        .map_err(stockade_store::Error::invalid(path))?)
}

impl Member {
    pub fn of(user: &UserContext, server: &ServerEntry) -> Result<Self, Error> {
        let receipt = user.store.nearest_receipt(server)?;
        let keys = server.transport.keys();
        // A file on this machine is spelt out instead, unless only its manifest can install it.
        let is_listed = receipt.as_ref().is_some_and(|receipt| {
            let has_more = receipt.record.artifact.is_some()
                || server.registry.is_some()
                || !keys.http.headers.is_empty();
            receipt.provenance.listed_as.is_some()
                || has_more
                || server.package.is_none() && server.source.is_some()
        });
        let (source, additions) = match (&receipt, &server.package) {
            (Some(receipt), _) if is_listed => (server.source.clone(), receipt.additions.clone()),
            _ if server.transport.is_remote() => {
                (keys.http.url.as_ref().map(ToString::to_string), Additions::default())
            }
            (_, package) => (
                package.as_ref().map(ToString::to_string),
                as_it_stands(server, receipt.as_ref()).additions,
            ),
        };
        let home = format!("{}/", user.home.display());
        let portable = |text: &String| {
            text.strip_prefix(&home).map_or(text.clone(), |rest| format!("~/{rest}"))
        };
        let has_secret = |text: &str| Redactor::default().text(text) != text;
        let refers_to_one =
            |text: &String| server.secrets.iter().any(|own| text.contains(&reference(&own.name)));
        let (secret, plain): (Vec<_>, Vec<_>) = additions.env.iter().partition(|(name, value)| {
            names_a_secret(name) && !refers_to_one(value) || has_secret(value)
        });
        let headers = if is_listed {
            additions.headers.iter().cloned().collect()
        } else {
            keys.http.headers.clone()
        };
        if additions.args.iter().chain(&source).any(|word| has_secret(word))
            || secrets_among(&additions.args).next().is_some()
            || !headers.values().all(refers_to_one)
        {
            return Err(Error::SecretInWiring(server.name.to_string()));
        }

        let mut capabilities = server.capabilities.clone();
        let mut secrets: Vec<_> = secret.iter().map(|(name, _)| name.clone()).collect();
        if let Some(granted) = &mut capabilities {
            secrets.extend(granted.take_variables(names_a_secret));
            granted.replace_paths(|path| Some(portable(&path.to_owned())));
        }
        secrets.sort();
        secrets.dedup();
        Ok(Self {
            name: server.name.to_string(),
            command: source.is_none().then(|| {
                portable(&template::display(keys.stdio.command.as_deref().unwrap_or_default()))
            }),
            source: source.as_ref().map(portable),
            version: if is_listed { server.version.clone() } else { String::new() },
            registry: server.registry.clone(),
            bin: additions.bin.clone(),
            args: additions.args.iter().map(portable).collect(),
            secrets,
            stored_secrets: server.secrets.clone(),
            headers,
            inputs: additions
                .inputs
                .iter()
                .map(|(name, value)| format!("{name}={}", portable(value)))
                .collect(),
            allow_sampling: server.allow_sampling,
            ca_file: keys.http.ca_file.as_ref().map(portable),
            env: plain.iter().map(|(name, value)| (name.clone(), portable(value))).collect(),
            capabilities,
        })
    }

    fn read(mut table: Table<'_>, earlier: &[Self]) -> Result<Self, Problem> {
        let is_new = |name: &String| match earlier.iter().any(|member| member.name == *name) {
            true => Err(Problem::new(format!("`{name}` is listed twice"))),
            false => check_name(name),
        };
        let variables =
            |names: &Vec<String>| names.iter().try_for_each(|n| stockade_types::check_variable(n));
        let member = Self {
            name: table.checked("name", is_new)?.ok_or_else(|| table.missing("name"))?,
            source: table.optional("source")?,
            command: table.optional("command")?,
            version: table.or_default("version")?,
            registry: table.optional("registry")?,
            bin: table.optional("bin")?,
            args: table.or_default("args")?,
            secrets: table.checked("secrets", variables)?.unwrap_or_default(),
            stored_secrets: table.or_default("stored_secrets")?,
            headers: table.or_default("headers")?,
            inputs: table.or_default("inputs")?,
            allow_sampling: table.or_default("allow_sampling")?,
            ca_file: table.checked("ca_file", |path: &String| stockade_types::check_path(path))?,
            env: table.or_default("env")?,
            capabilities: table.table("capabilities")?.map(Capabilities::read).transpose()?,
        };
        table.refuse_unknown()?;
        if member.source.is_some() == member.command.is_some() {
            return Err(
                table.locate("source", Problem::new("give either a `source` or a `command`"))
            );
        }
        Ok(member)
    }

    pub fn source(&self, user: &UserContext) -> Result<Source, Error> {
        Ok(
            match self
                .source
                .as_ref()
                .map(|source| Source::parse(&local(user, source)))
                .transpose()?
            {
                Some(Source::Pack { name, version }) => Source::Pack {
                    name,
                    version: version.or(Some(self.version.clone()).filter(|v| !v.is_empty())),
                },
                Some(Source::Official { name, version }) => Source::Official {
                    name,
                    version: version.or(Some(self.version.clone()).filter(|v| !v.is_empty())),
                },
                Some(source) => source,
                None => Source::Command(local(user, self.command.as_deref().unwrap_or_default())),
            },
        )
    }

    pub fn candidate(&self, context: Context<'_>) -> Result<Candidate, Error> {
        let user = context.user;
        let mut additions = Additions {
            env: self.env.iter().map(|(name, value)| (name.clone(), local(user, value))).collect(),
            args: self.args.iter().map(|argument| local(user, argument)).collect(),
            bin: self.bin.clone(),
            allow_sampling: self.allow_sampling,
            ca_file: self.ca_file.as_ref().map(|path| local(user, path)),
            ..Additions::default()
        };
        let inputs = self.inputs.iter().filter_map(|input| input.split_once('='));
        additions.inputs.extend(inputs.map(|(name, value)| (name.to_owned(), local(user, value))));
        additions.headers.extend(self.headers.clone());
        additions.grants.secrets.clone_from(&self.stored_secrets);
        if self.capabilities.is_some() {
            additions.grants.env.clone_from(&self.secrets);
        }
        let request = Request {
            name: Some(self.name.clone()),
            additions,
            capabilities: self.capabilities.clone(),
        };
        let candidate =
            Candidate::draft(user, self.source(user)?.load(context)?.fetched(context)?, request)?;
        candidate.check_own_secrets(user)?;
        let offered = &candidate.server.version;
        if !self.version.is_empty() && !offered.is_empty() && self.version != *offered {
            return Err(Error::NoVersion { name: self.name.clone(), wanted: self.version.clone() });
        }
        Ok(candidate)
    }
}

fn local(user: &UserContext, text: &str) -> String {
    text.strip_prefix("~/")
        .map_or_else(|| text.to_owned(), |rest| format!("{}/{rest}", user.home.display()))
}
