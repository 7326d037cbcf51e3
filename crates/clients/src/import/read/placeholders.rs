//! Translates a client's placeholders into those that are filled in at each start of an addon.
//!
//! A variable becomes `{env:NAME}`. What only the client can fill in is *forwarded*: the client's
//! entry goes on setting a variable to that placeholder, and the addon refers to the variable.

use std::path::Path;

use stockade_launch::UserContext;
use stockade_permissions::secret;
use stockade_redact::is_secret_name;
use stockade_types::env_reference::{self, Fallback};
use stockade_types::sha256_hex;
use stockade_types::template::{self, WORKSPACE};

use super::disk::Disk;
use super::placeholder_syntax::{Meaning, Placeholder, at_start};
use super::values::to_variable_name;
use crate::import::recipe::{Forwarded, References};
use crate::import::surroundings::CLAUDE_PROJECT_DIR;
use crate::{Client, ClientEntry, entry};
use stockade_install::secret_text::{is_random_token, looks_like_secret};

const MAX_INCLUDED_FILE_BYTES: u64 = 64 << 10;

/// One text of an entry, in three forms. Each is in the stored form of [`template`].
#[derive(Default)]
pub(super) struct Expanded {
    /// With references that are filled in at each start.
    pub(super) live: String,
    /// With the values that the variables have now. A placeholder without one is as it was written.
    pub(super) now: String,
    /// Without any placeholder.
    pub(super) literal: String,
    /// What `live` refers to.
    pub(super) references: References,
    /// Whether part of the text comes from a file, a prompt or a variable named like a secret.
    pub(super) is_secret: bool,
    /// The placeholders that have no value here, as the entry writes them.
    pub(super) unknown: Vec<String>,
    /// The names of the secrets that could stand for the values that VS Code prompts for.
    pub(super) inputs: Vec<String>,
}

/// Where a text ends up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Destination {
    Command,
    /// An address or a header, which has no `{workspace}`.
    Request,
}

pub(super) struct Expander<'a> {
    pub(super) user: &'a UserContext,
    pub(super) disk: &'a dyn Disk,
    pub(super) entry: &'a ClientEntry,
    pub(super) destination: Destination,
}

impl Expanded {
    pub(super) fn has_references(&self) -> bool {
        !self.references.names().is_empty()
    }

    /// Appends a text that is the same at each start.
    fn push_fixed(&mut self, stored: &str) {
        self.live += stored;
        self.now += stored;
    }

    fn push_reference(&mut self, reference: &str, written: &str, value: Option<&str>) {
        self.live += reference;
        self.now += &template::literal(value.unwrap_or(written));
        if value.is_none() {
            self.unknown.push(written.to_owned());
        }
    }
}

impl Expander<'_> {
    pub(super) fn expand(&self, written: &str) -> Expanded {
        let syntax = self.entry.file.client.profile().placeholders;
        let mut expanded = Expanded::default();
        let mut rest = written;
        while let Some(first) = rest.chars().next() {
            if let Some(placeholder) = at_start(syntax, rest) {
                self.push(&mut expanded, &placeholder);
                rest = &rest[placeholder.written.len()..];
            } else {
                let (character, after) = rest.split_at(first.len_utf8());
                expanded.push_fixed(&template::literal(character));
                expanded.literal += &template::literal(character);
                rest = after;
            }
        }
        expanded
    }

    fn push(&self, expanded: &mut Expanded, placeholder: &Placeholder<'_>) {
        let written = placeholder.written;
        let is_command = self.destination == Destination::Command;
        let folder = self.entry.project.as_deref().unwrap_or(&self.user.directory);
        let is_claude_code = self.entry.file.client == Client::ClaudeCode;
        match placeholder.meaning {
            // The addon has a HOME of its own, so the variable would not do.
            Meaning::Home | Meaning::Variable { name: "HOME", .. } => {
                expanded.push_fixed(&template::literal(&self.user.home.to_string_lossy()));
            }
            Meaning::PathSeparator => expanded.push_fixed("/"),
            Meaning::Workspace if is_command => expanded.push_fixed(WORKSPACE),
            Meaning::Variable { name: "PWD", .. } if is_command => expanded.push_fixed(WORKSPACE),
            // Claude Code sets this one for its servers, which need not mean that it fills it in.
            Meaning::Variable { name: CLAUDE_PROJECT_DIR, .. } if is_command && is_claude_code => {
                let name = forwarded_name("VALUE", written);
                expanded.live += &env_reference::stored(&name, Fallback::IfUnset(WORKSPACE));
                expanded.now += WORKSPACE;
                let forwarded =
                    Forwarded { written: written.to_owned(), value: None, link_target: None };
                expanded.references.forwarded.insert(name, forwarded);
            }
            Meaning::Variable { name: CLAUDE_PROJECT_DIR, .. } if is_claude_code => {
                forward(expanded, "VALUE", written, folder.to_str());
            }
            Meaning::Workspace => {
                forward(expanded, "VALUE", written, folder.to_str());
            }
            Meaning::WorkspaceName => {
                let name = folder.file_name().and_then(|name| name.to_str());
                forward(expanded, "VALUE", written, name);
            }
            Meaning::Variable { name, default } => {
                self.push_variable(expanded, written, name, default);
            }
            Meaning::File(path) => self.push_file(expanded, written, Path::new(path)),
            Meaning::Input(id) => self.push_input(expanded, written, id),
            Meaning::ClientOnly => forward(expanded, "VALUE", written, None),
        }
    }

    fn push_variable(
        &self,
        expanded: &mut Expanded,
        written: &str,
        name: &str,
        default: Option<&str>,
    ) {
        expanded.is_secret |= is_secret_name(name);
        let value = self.user.variable(name).map(|value| value.to_string_lossy());
        let value = value.as_deref().or(default);
        let has_secret_default = default.is_some_and(|text| {
            !text.is_empty()
                && (is_secret_name(name) || looks_like_secret(text) || is_random_token(text))
        });
        if has_secret_default {
            expanded.is_secret = true;
            return forward(expanded, "SECRET", written, value);
        }
        if default.is_some_and(|text| text.contains('{')) || self.is_shadowed(name) {
            let kind = if is_secret_name(name) { "SECRET" } else { "VALUE" };
            return forward(expanded, kind, written, value);
        }

        let is_claude_code = self.entry.file.client == Client::ClaudeCode;
        let unfilled = template::literal(written);
        let fallback = match default {
            Some(text) if is_claude_code => Fallback::IfUnset(text),
            Some(text) => Fallback::IfUnsetOrEmpty(text),
            None if is_claude_code && self.destination == Destination::Command => {
                Fallback::IfUnset(&unfilled)
            }
            None => Fallback::Empty,
        };
        expanded.push_reference(&env_reference::stored(name, fallback), written, value);
        expanded.references.variables.insert(name.to_owned());
    }

    /// Whether the entry gives the gateway another value under this variable's name.
    fn is_shadowed(&self, name: &str) -> bool {
        let variables = entry::variables(&self.entry.value);
        let own_value = variables.get(name).and_then(|value| value.as_str());
        own_value.is_some_and(|text| text.contains(['$', '{']) && !text.contains(name))
    }

    /// A stored secret takes the prompt's place. Without one, VS Code goes on asking.
    fn push_input(&self, expanded: &mut Expanded, written: &str, id: &str) {
        let name = to_variable_name(&format!("input_{id}"));
        expanded.is_secret = true;
        if self.disk.has_shared_secret(&name) {
            expanded.push_fixed(&template::literal(&secret::reference(&name)));
        } else {
            forward(expanded, "SECRET", written, None);
        }
        expanded.inputs.push(name);
    }

    /// `path` is relative to the client's config file.
    fn push_file(&self, expanded: &mut Expanded, written: &str, path: &Path) {
        let named = self.entry.file.path.with_file_name("").join(self.user.expand_home(path));
        let content = self.disk.read_text(&named, MAX_INCLUDED_FILE_BYTES);
        expanded.is_secret = true;
        forward(expanded, "SECRET", written, content.as_deref().map(str::trim));

        let real = self.disk.real_path(&named);
        let name = forwarded_name("SECRET", written);
        if real != named
            && let Some(forwarded) = expanded.references.forwarded.get_mut(&name)
        {
            forwarded.link_target = Some(self.user.abbreviate(&real));
        }
    }
}

fn forward(expanded: &mut Expanded, kind: &str, written: &str, value: Option<&str>) {
    let name = forwarded_name(kind, written);
    expanded.push_reference(&env_reference::stored(&name, Fallback::Empty), written, value);
    let forwarded = Forwarded {
        written: written.to_owned(),
        value: value.map(str::to_owned),
        link_target: None,
    };
    expanded.references.forwarded.insert(name, forwarded);
}

/// The name depends on the placeholder alone, so that merged entries agree on it. With `SECRET` for
/// `kind`, the value is masked in the addon's output.
fn forwarded_name(kind: &str, written: &str) -> String {
    format!("CLIENT_{kind}_{}", sha256_hex(written)[..6].to_uppercase())
}
