//! Sources that ask their user for values: a `server.json`, and an MCPB bundle.

pub(crate) mod archive;
pub(crate) mod bundle;
pub(crate) mod listing;
pub mod official;

use std::path::Path;

use serde_json::Value;
use stockade_document::Problem;
use stockade_launch::UserContext;
use stockade_manifest::addon::Manifest;
use stockade_manifest::transport::Transport;
use stockade_permissions::secret::{self, SecretGrant};
use stockade_permissions::{Capabilities, Grants};
use stockade_store::{Additions, file};
use stockade_types::{Sha256Hash, check_variable, template};

use crate::Error;

/// What is left to fill in before there is a manifest.
#[derive(Debug, Clone)]
pub(crate) enum Form {
    /// One of a listing's `packages`.
    Package(Value),
    /// One of its `remotes`.
    Remote(Value),
    Bundle(bundle::Bundle),
    /// A bundle whose manifest is not known until it is downloaded.
    Unfetched {
        url: String,
        sha256: Option<Sha256Hash>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Input {
    pub name: String,
    pub description: String,
    pub choices: Vec<String>,
    /// Whether it takes several values.
    pub is_list: bool,
    pub(crate) kind: Kind,
    pub(crate) is_required: bool,
    pub(crate) default: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Text,
    Number,
    Switch,
    Secret,
    File,
    Folder,
}

pub(crate) struct Answers<'a> {
    user: &'a UserContext,
    additions: &'a mut Additions,
    asked: Vec<String>,
    paths: Grants,
    /// The secrets that the source wants and the user did not name.
    own_secrets: Vec<String>,
}

impl Form {
    /// Completes the manifest. Returns the secrets that have to be the addon's own: a source must
    /// not get a shared one by knowing its name.
    pub(crate) fn fill(
        &self,
        user: &UserContext,
        manifest: &mut Manifest,
        additions: &mut Additions,
    ) -> Result<Vec<String>, Error> {
        let mut answers = Answers {
            user,
            additions,
            asked: Vec::new(),
            paths: Grants::default(),
            own_secrets: Vec::new(),
        };
        let transport = match self {
            Self::Package(package) => {
                Transport::Stdio(listing::package_command(package, &mut answers)?)
            }
            Self::Remote(remote) => {
                Transport::Http(listing::remote_endpoint(remote, &mut answers)?)
            }
            Self::Bundle(bundle) => Transport::Stdio(bundle.command(&mut answers)?),
            Self::Unfetched { .. } => {
                return Err(Problem::new("its bundle has to be downloaded first").into());
            }
        };
        let Answers { additions, asked, mut paths, own_secrets, .. } = answers;
        refuse_unasked(additions, &asked)?;
        paths.network = matches!(self, Self::Remote(_));
        manifest.mcp = Some(transport);
        manifest.capabilities = Some(Capabilities::granting(&paths));
        Ok(own_secrets)
    }
}

pub(crate) fn refuse_unasked(additions: &Additions, asked: &[String]) -> Result<(), Problem> {
    let Some((name, _)) = additions.inputs.iter().find(|(name, _)| !asked.contains(name)) else {
        return Ok(());
    };
    let hint = if asked.is_empty() {
        "it has none; see --env".to_owned()
    } else {
        format!("it has {}", asked.join(", "))
    };
    Err(Problem::new(format!("it has no input named `{name}`")).with_hint(hint))
}

impl Answers<'_> {
    /// None for an optional input that has no value. A secret's is the text that names it.
    pub(crate) fn values(&mut self, input: &Input) -> Result<Vec<String>, Error> {
        if !self.asked.contains(&input.name) {
            self.asked.push(input.name.clone());
        }
        let named = |pairs: &[(String, String)]| {
            Vec::from_iter(
                pairs
                    .iter()
                    .filter(|(name, _)| *name == input.name)
                    .map(|(_, value)| value.clone()),
            )
        };
        let (typed, set) = (named(&self.additions.inputs), named(&self.additions.env));
        let is_supplied = !set.is_empty()
            || self.additions.grants.env.contains(&input.name)
            || self
                .additions
                .headers
                .iter()
                .any(|(name, _)| name.eq_ignore_ascii_case(&input.name));
        if input.kind == Kind::Secret && !is_supplied {
            return self.secret(input, !typed.is_empty());
        }
        let values = match typed.is_empty() {
            true if is_supplied => {
                return Ok(set.iter().map(|stored| template::display(stored)).collect());
            }
            true if input.is_required && input.default.is_empty() => {
                return Err(Error::MissingInput(input.clone().into()));
            }
            true => &input.default,
            false if input.is_list => &typed,
            false => &typed[typed.len() - 1..],
        };
        let checked =
            values.iter().map(|value| self.checked(input, value)).collect::<Result<Vec<_>, _>>()?;
        if !typed.is_empty() {
            // An update may run in another folder, where a relative path would mean another file.
            self.additions.inputs.retain(|(name, _)| *name != input.name);
            self.additions
                .inputs
                .extend(checked.iter().map(|value| (input.name.clone(), value.clone())));
        }
        Ok(checked)
    }

    fn secret(&mut self, input: &Input, was_typed: bool) -> Result<Vec<String>, Error> {
        let name = match check_variable(&input.name) {
            Ok(()) => input.name.clone(),
            Err(_) => input.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
        };
        if was_typed {
            let problem =
                Problem::new(format!("`{name}` is a secret, which --input does not take"));
            return Err(problem
                .with_hint(format!("run `stockade secret set {name}`, and pass --secret {name}"))
                .into());
        }
        let secrets = &mut self.additions.grants.secrets;
        let granted = secrets.iter().find(|secret| secret.name.eq_ignore_ascii_case(&name));
        let name = match granted {
            Some(secret) => secret.name.clone(),
            None if input.is_required => {
                secrets.push(SecretGrant::plain(&name));
                self.own_secrets.push(name.clone());
                name
            }
            None => return Ok(Vec::new()),
        };
        Ok(vec![secret::reference(&name)])
    }

    fn checked(&mut self, input: &Input, value: &str) -> Result<String, Error> {
        let wanted = match input.kind {
            _ if !input.choices.is_empty()
                && !input.choices.iter().any(|choice| choice == value) =>
            {
                input.choices.join(" or ")
            }
            Kind::Number if value.parse::<f64>().is_err() => "a number".to_owned(),
            Kind::Switch if !["true", "false"].contains(&value) => "true or false".to_owned(),
            Kind::File | Kind::Folder if !value.is_empty() => {
                let path = file::resolve(
                    &self.user.directory.join(self.user.expand_home(Path::new(value))),
                );
                let list = if input.kind == Kind::Folder {
                    &mut self.paths.write
                } else {
                    &mut self.paths.read
                };
                list.push(crate::paths::stored(&path)?);
                return Ok(path.display().to_string());
            }
            _ => return Ok(value.to_owned()),
        };
        Err(Problem::new(format!("the input `{}` takes {wanted}", input.name)).into())
    }
}

/// A JSON scalar as the text that it stands for, or each of a list's.
fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Number(_) | Value::Bool(_) => vec![value.to_string()],
        Value::Array(all) => all.iter().flat_map(texts).collect(),
        Value::Null | Value::Object(_) => Vec::new(),
    }
}

fn text(value: &Value) -> String {
    texts(value).concat()
}

fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn parse(bytes: &[u8]) -> Result<Value, Problem> {
    serde_json::from_str(&stockade_document::decode(bytes)?).map_err(|error| Problem::json(&error))
}
