//! From the flags that `add`, `try` and `run` share to what they stand for.

use std::io::IsTerminal;
use std::path::Path;

use stockade_diagnostics::text;
use stockade_document::Problem;
use stockade_install::{Candidate, Error, Input, Request, Source};
use stockade_launch::UserContext;
use stockade_permissions::Grants;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::{Additions, file};
use stockade_types::check_variable;
use stockade_types::template::{self, DATA, WORKSPACE};

use crate::args::{Choice, GrantFlags};
use crate::failure::Failure;
use crate::installer::Installer;
use crate::ui::{self, Echo, Keyboard};

impl GrantFlags {
    pub(super) fn grants(&self, user: &UserContext, rules: &Rules) -> Result<Grants, Failure> {
        let others = self.without_paths()?;
        let Grants { read, write, .. } =
            stockade_launch::typed_grants(user, rules, &self.allow_read, &self.allow_write)?;
        Ok(Grants { read, write, ..others })
    }

    pub(super) fn without_paths(&self) -> Result<Grants, Failure> {
        let parse = || -> Result<_, Problem> {
            self.allow_env.iter().try_for_each(|name| check_variable(name))?;
            let hosts = self.allow_host.iter().flat_map(|list| list.split(','));
            Ok(Grants {
                network: self.allow_net,
                hosts: hosts.map(str::parse).collect::<Result<_, _>>()?,
                env: self.allow_env.clone(),
                secrets: self
                    .secret
                    .iter()
                    .map(|secret| secret.parse())
                    .collect::<Result<_, _>>()?,
                ..Grants::default()
            })
        };
        parse().map_err(|problem| Failure::from(problem).with_status(2))
    }
}

/// Grants only add, so a host narrows nothing.
pub(super) fn warn_of_idle_hosts(server: &ServerEntry, typed: &GrantFlags) {
    if !typed.allow_host.is_empty() && server.grants().network {
        ui::warn(&format!(
            "--allow-host changes nothing while it may reach any address; \
             `stockade addon disallow {} --allow-net` takes that away first",
            server.name
        ));
    }
}

impl Choice {
    pub(super) fn source(&self) -> Result<Source, Failure> {
        match (&self.source, self.rest.first()) {
            (Some(source), _) => Ok(Source::parse(source)?),
            (None, Some(command)) => Ok(Source::Command(command.clone())),
            (None, None) => Err(Failure::usage(
                "nothing to run was named",
                "give a SOURCE such as npm:PKG@VERSION, or `--name NAME -- COMMAND` for a local program",
            )),
        }
    }

    pub(super) fn candidate(
        &self,
        installer: &Installer<'_>,
        source: &Source,
    ) -> Result<Candidate, Failure> {
        let Installer { user, rules, packs, .. } = installer;
        let additions = Additions {
            grants: self.grants.grants(user, rules)?,
            env: self.env.iter().map(|setting| variable(setting)).collect::<Result<_, _>>()?,
            args: self.rest[usize::from(self.source.is_none())..].to_vec(),
            bin: self.bin.clone(),
            allow_sampling: self.allow_sampling,
            headers: self.header.iter().map(|line| header(line)).collect::<Result<_, _>>()?,
            ca_file: self.ca_file.as_deref().map(|path| certificates(user, path)).transpose()?,
            inputs: self.input.iter().map(|setting| input(setting)).collect::<Result<_, _>>()?,
            ..Additions::default()
        };
        let confirm_download = |what: &str| {
            rules.check_installs_open()?;
            installer.confirm(&format!("Download {what} to see what it asks for?"))
        };
        if let Source::Pack { name, .. } = source {
            confirm_download(&format!("{name} from {}", packs.url))?;
        }
        let loaded = source.load(installer.context())?;
        loaded.unfetched().map(confirm_download).transpose()?;
        let loaded = loaded.fetched(installer.context())?;
        installer.steps.finish();
        loaded.warnings.iter().for_each(|warning| ui::warn(warning));
        let mut request = Request { name: self.name.clone(), additions, capabilities: None };
        let candidate = loop {
            match Candidate::draft(user, loaded.clone(), request.clone()) {
                Err(Error::MissingInput(input)) if std::io::stdin().is_terminal() => {
                    request.additions.inputs.extend(ask_for(&input)?);
                }
                drafted => break drafted?,
            }
        };
        warn_of_idle_hosts(&candidate.server, &self.grants);
        Ok(candidate)
    }
}

fn ask_for(
    Input { name, description, choices, is_list, .. }: &Input,
) -> Result<Vec<(String, String)>, Failure> {
    let (mut keyboard, mut answers) = (Keyboard::required()?, Vec::new());
    if !description.is_empty() {
        ui::status(&text::one_line(&text::shorten(description, 300)));
    }
    let choices =
        if choices.is_empty() { String::new() } else { format!(" ({})", choices.join(", ")) };
    loop {
        let prompt = if answers.is_empty() {
            format!("{name}{choices}: ")
        } else {
            "Another, or Enter: ".to_owned()
        };
        let answer = keyboard.line(&prompt, Echo::On)?.trim().to_owned();
        let is_last = answer.is_empty() || !is_list;
        answers.extend((!answer.is_empty()).then(|| (name.clone(), answer)));
        if is_last && !answers.is_empty() {
            return Ok(answers);
        }
    }
}

fn input(setting: &str) -> Result<(String, String), Failure> {
    let (name, value) = setting
        .split_once('=')
        .ok_or_else(|| Failure::usage("--input takes NAME=VALUE", "put `=` after the name"))?;
    Ok((name.to_owned(), value.to_owned()))
}

fn header(line: &str) -> Result<(String, String), Failure> {
    let (name, value) = line.split_once(':').ok_or_else(|| {
        Failure::usage(
            "--header takes `NAME: VALUE`",
            "put a colon after the name, and quote it all",
        )
    })?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// The file's path, as an entry holds it.
fn certificates(user: &UserContext, path: &Path) -> Result<String, Failure> {
    let path = file::resolve(&user.directory.join(path));
    if let Err(error) =
        stockade_http::same_origin_client(Some(&file::read(&path, file::LARGEST_BYTES)?))
    {
        let message = format!("`{}` cannot be used: {error}", path.display());
        return Err(Failure::new(message, "give the CA's certificate, in PEM"));
    }
    Ok(path.to_str().ok_or_else(|| stockade_launch::Error::NotUtf8(path.clone()))?.to_owned())
}

fn variable(setting: &str) -> Result<(String, String), Failure> {
    let Some((name, value)) = setting.split_once('=').filter(|(name, _)| !name.is_empty()) else {
        let hint = "to pass on one of your own variables, use --allow-env NAME";
        return Err(Failure::usage("--env takes NAME=VALUE", hint));
    };
    if value.contains(DATA) || value.contains(WORKSPACE) {
        ui::warn(&format!("--env values are literal, so the placeholder in {name} stays as text"));
    }
    Ok((name.to_owned(), template::literal(value)))
}
