//! Changes an installed addon's variables, arguments and folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use stockade_diagnostics::{text, with_causes};
use stockade_install::diff::Change;
use stockade_install::{EntryChange, EntryEdit};
use stockade_manifest::risk::Finding;
use stockade_permissions::{Grants, denial};
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::audit::{ChangeEvent, EntryVersion};
use stockade_types::{AddonName, template};

use super::denials::is_covered;
use super::entry::installed_entry;
use super::typed_grants::TypedGrants;
use super::typed_secrets::{Pending, wants_in_store};
use crate::consent::Prompter;
use crate::context::Ops;
use crate::error::Error;
use crate::gateway::{Connection, Scope};
use crate::plan::{Committing, Consent, Done, Plan};
use crate::secrets::{Place, SecretValue, store_pending};

/// The changes as the user typed them.
#[derive(Default)]
pub struct SetRequest {
    /// Variables, whose values are taken literally.
    pub env: Vec<(String, String)>,
    pub unset_env: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// `None` leaves the arguments as they are.
    pub args: Option<Vec<String>>,
}

pub struct SetEntry {
    change: EntryChange,
    secrets: Pending,
    findings: Vec<Finding>,
    notes: Vec<String>,
}

pub struct EntrySet {
    pub addon: AddonName,
    pub changes: Vec<Change>,
    /// The secrets that got a new value, and where those went.
    pub secrets: Vec<String>,
    pub secrets_place: Option<Place>,
}

impl SetEntry {
    /// `prompter` is asked whether each secret among the variables should go to the secret store.
    pub fn plan(
        ops: &Ops,
        name: &str,
        request: SetRequest,
        prompter: &dyn Prompter,
    ) -> Result<Self, Error> {
        let rules = ops.rules()?;
        let server = installed_entry(ops, &rules.config, name)?;
        check_request(&server, &request)?;
        let cwd =
            request.cwd.as_ref().map(|typed| stored_folder(ops, &rules, typed)).transpose()?;
        let SetRequest { env, unset_env, args, .. } = request;
        let mut edit = EntryEdit { unset_env, cwd, args, ..EntryEdit::default() };

        let mut secrets = Pending::new();
        for (name, value) in BTreeMap::from_iter(env) {
            // A stored secret wins over a variable of its name, so only a new secret changes it.
            let is_stored = server.secrets.iter().any(|granted| granted.name == name);
            if is_stored || wants_in_store(&name, &name, &value, prompter)? {
                SecretValue::parse(&value)?;
                edit.secrets.push(name.clone());
                secrets.push((name, value.into()));
            } else {
                edit.env.push((name, template::literal(&value)));
            }
        }

        let new_folder = edit.cwd.clone();
        let (change, preview) = EntryChange::plan(ops.user(), &rules, server, edit)?;
        let mut notes = preview.enforcement.notes;
        notes.extend(new_folder.and_then(|folder| note_on_folder(ops, &change.next, folder)));
        Ok(Self { change, secrets, findings: preview.findings, notes })
    }

    pub fn changes(&self) -> Vec<Change> {
        self.change.changes()
    }

    /// The secrets that get a new value in the secret store, as the addon's own.
    pub fn secret_names(&self) -> Vec<String> {
        self.secrets.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The findings that the change adds.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// What about the change may not work as the user expects.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub fn differs(&self) -> bool {
        self.change.next != self.change.previous || !self.secrets.is_empty()
    }
}

fn check_request(server: &ServerEntry, request: &SetRequest) -> Result<(), Error> {
    let SetRequest { env, unset_env, cwd, args } = request;
    if env.is_empty() && unset_env.is_empty() && cwd.is_none() && args.is_none() {
        return Err(Error::NothingToSet);
    }
    let Some(command) = server.transport.command() else {
        return Err(Error::RemoteHasNoProcess(server.name.clone()));
    };
    let granted = server.grants();
    let mut known: Vec<&str> = command.env.keys().chain(&granted.env).map(String::as_str).collect();
    known.extend(granted.secrets.iter().map(|secret| secret.name.as_str()));
    for name in unset_env {
        if env.iter().any(|(set, _)| set == name) {
            return Err(Error::SetAndUnset(name.clone()));
        }
        if !known.contains(&name.as_str()) {
            // Someone may have typed `NAME=VALUE`, and the value may be a secret.
            let name = name.split('=').next().unwrap_or_default();
            let name = text::shorten(name, 100).into_owned();
            return Err(Error::NotSet {
                addon: server.name.clone(),
                name,
                known: known.join(", "),
            });
        }
    }
    Ok(())
}

/// Resolves the folder as a grant's path is, so that the entry holds no link.
fn stored_folder(ops: &Ops, rules: &Rules, typed: &Path) -> Result<String, Error> {
    let has_placeholder =
        typed.starts_with(template::WORKSPACE) || typed.starts_with(template::DATA);
    let path = ops.user().directory.join(ops.user().expand_home(typed));
    if !has_placeholder && !path.is_dir() {
        return Err(Error::CwdNotAFolder(path));
    }
    let grants = TypedGrants { read: vec![typed.to_owned()], ..TypedGrants::default() };
    Ok(grants.resolve_beside(ops, rules, &[])?.read.concat())
}

/// Starting in a folder grants nothing.
fn note_on_folder(ops: &Ops, server: &ServerEntry, folder: String) -> Option<String> {
    let is_own = folder.starts_with(template::DATA)
        || server.code.iter().any(|code| Path::new(&folder).starts_with(code));
    let shown = template::display(&folder);
    let grant = Grants { read: vec![folder], ..Grants::default() };
    if server.capabilities.is_none() || is_own || is_covered(ops, server, &grant) {
        return None;
    }
    let command = denial::command(Some(&server.name), &grant);
    Some(format!("it may not read {shown}, where it would start. `{command}` grants that"))
}

impl Plan for SetEntry {
    type Outcome = EntrySet;

    fn consent(&self) -> Consent {
        if !self.differs() {
            return Consent::NotNeeded;
        }
        Consent::Widening(format!("Change {}?", self.change.next.name))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<EntrySet>, Error> {
        let next = &self.change.next;
        let mut outcome = EntrySet {
            addon: next.name.clone(),
            changes: self.changes(),
            secrets: self.secret_names(),
            secrets_place: None,
        };
        if !self.differs() {
            return Ok(Done::unlogged(outcome));
        }
        self.change.check_again(ops.user(), &ops.rules()?)?;
        let mut user = ops.user().clone();
        user.pending_secrets.clone_from(&self.secrets);
        outcome.secrets_place = store_pending(&ops.with_user(user), &next.name)?;
        self.change.commit(ops.user())?;

        let mut events = vec![ChangeEvent::AddonSet(EntryVersion::of(next))];
        if next.grants() != self.change.previous.grants() {
            events.push(ChangeEvent::grants_of(next));
        }
        Ok(Done::logged(outcome, events))
    }
}

impl EntrySet {
    /// Starts the addon once, so that its tools are listed as they are now. Returns what is wrong
    /// with it, if anything is.
    pub fn check_by_starting(&self, ops: &Ops) -> Option<String> {
        ops.reporter().step(&format!("Starting {} to list its tools", self.addon));
        let scope = Scope { only: Some(self.addon.to_string()), ..Scope::default() };
        let started = Connection::open(ops, scope).and_then(|connection| connection.start());
        ops.end_step();
        match started {
            Ok(()) => None,
            Err(Error::Withheld(withheld)) if !withheld.reason.is_fault() => None,
            Err(error) => Some(with_causes(&error)),
        }
    }
}
