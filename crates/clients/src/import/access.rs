//! The grants that an imported server starts with.

use std::path::{Path, PathBuf};

use stockade_launch::{UserContext, is_always_readable};
use stockade_manifest::addon::Manifest;
use stockade_permissions::{Capabilities, Grants};
use stockade_store::file;
use stockade_types::hosts::{Host as Name, HostRule, is_metadata_service, split_port};
use stockade_types::template::{self, WORKSPACE};

use super::recipe::Recipe;

const SCRIPTS: &[&str] = &["js", "mjs", "cjs", "ts", "py", "rb", "php", "sh", "jar"];
const DATABASES: &[&str] = &["db", "sqlite", "sqlite3", "duckdb"];
/// One of these marks the folder that a script belongs to.
const PROJECT_MARKS: &[&str] =
    &["package.json", "pyproject.toml", "requirements.txt", "Gemfile", "deno.json"];
const PORTS: &[(&str, u16)] = &[
    ("https", 443),
    ("http", 80),
    ("wss", 443),
    ("ws", 80),
    ("postgres", 5432),
    ("mysql", 3306),
    ("redis", 6379),
    ("mongodb", 27017),
    ("bolt", 7687),
];

pub(super) struct Access {
    pub(super) capabilities: Capabilities,
    /// The guarded paths that it names, which are left for the user to grant.
    pub(super) guarded: Vec<PathBuf>,
    /// Whether it has a relative path, and so must start where its client would start it.
    pub(super) is_relative: bool,
}

pub(super) struct Survey<'a> {
    pub(super) user: &'a UserContext,
    /// Where a relative path starts. Without one, that is the workspace.
    pub(super) base: Option<&'a Path>,
    /// What `{workspace}` in a listed entry stands for, in stored form.
    pub(super) workspace: Option<String>,
}

impl Survey<'_> {
    /// `words` is what follows a runner's package, or else the whole command.
    pub(super) fn access(
        &self,
        recipe: &Recipe,
        words: &[String],
        listed: Option<&Manifest>,
    ) -> Access {
        let mut access = Access {
            capabilities: Capabilities::default(),
            guarded: Vec::new(),
            is_relative: false,
        };
        let mut grants =
            Grants { env: recipe.passed.keys().cloned().collect(), ..Grants::default() };
        let (is_local, mut has_script) = (recipe.invocation().is_none(), false);
        for (index, word) in words.iter().enumerate() {
            let value = word
                .split_once('=')
                .filter(|_| word.starts_with('-'))
                .map_or(&**word, |(_, value)| value);
            let is_script = is_local && !has_script && has_ending(value.as_ref(), SCRIPTS);
            has_script |= is_script;
            self.add(value, is_script || is_local && index == 0, &mut grants, &mut access);
        }
        // As for `python -m server`, its code is where it starts.
        let start = self.base.filter(|_| is_local && !has_script && recipe.cwd.is_some());
        let start = start.filter(|at| {
            !self.user.home.starts_with(at) && !stockade_launch::is_guarded(self.user, at)
        });
        grants.read.extend(start.and_then(Path::to_str).map(template::literal));
        let names_paths = !grants.read.is_empty() || !grants.write.is_empty();
        for (name, value) in recipe
            .env
            .iter()
            .filter(|(name, _)| !["PATH", "HOME", "TMPDIR"].contains(&name.as_str()))
        {
            match name.as_str() {
                "PYTHONPATH" | "NODE_PATH" => {
                    value.split(':').for_each(|part| self.add(part, true, &mut grants, &mut access))
                }
                _ => self.add(value, false, &mut grants, &mut access),
            }
        }
        let hidden = recipe.secrets.values().flatten().map(|value| value.as_str());
        grants.hosts.extend(
            words
                .iter()
                .chain(recipe.env.values())
                .map(String::as_str)
                .chain(hidden)
                .filter_map(local_host),
        );

        match listed.and_then(|listed| listed.capabilities.clone()) {
            Some(mut known) => {
                // The folders that the user named take the workspace's place.
                let workspace = self.workspace.as_ref().filter(|_| !names_paths);
                known.replace_paths(|path| {
                    if path == WORKSPACE { workspace.cloned() } else { Some(path.to_owned()) }
                });
                known.take_variables(|name| {
                    recipe.secrets.contains_key(name) || recipe.env.contains_key(name)
                });
                access.capabilities = known;
            }
            None => grants.hosts.insert(0, HostRule::Public),
        }
        grants
            .read
            .retain(|path| !grants.write.iter().any(|wider| Path::new(path).starts_with(wider)));
        access.capabilities.add(&grants);
        access
    }

    fn add(&self, stored: &str, is_code: bool, grants: &mut Grants, access: &mut Access) {
        let stored =
            stored.strip_prefix("file://").or(stored.strip_prefix("sqlite:///")).unwrap_or(stored);
        let is_dotted = stored == "." || stored.starts_with("./") || stored.starts_with("../");
        let is_absolute = stored.starts_with('/') || stored == "~" || stored.starts_with("~/");
        let in_workspace = match stored {
            _ if stored.starts_with(WORKSPACE) => Some(stored.to_owned()),
            _ if is_dotted && self.base.is_none() => {
                Some(format!("{WORKSPACE}{}", stored.strip_prefix('.').unwrap_or(stored)))
            }
            _ => None,
        };
        if let Some(path) = in_workspace {
            access.is_relative |= is_dotted;
            let is_usable = self.workspace.is_some() && !stored.contains("..");
            let (list, path) = if is_code {
                (&mut grants.read, WORKSPACE)
            } else {
                (&mut grants.write, path.trim_end_matches('/'))
            };
            return list.extend(is_usable.then(|| path.to_owned()));
        }
        let named = self
            .base
            .unwrap_or(Path::new("/nowhere"))
            .join(self.user.expand_home(template::display(stored)));
        if !(is_absolute || is_dotted || stored.contains(['/', '.']) && named.exists()) {
            return;
        }
        access.is_relative |= !is_absolute;
        let real = file::resolve(&named);
        if is_always_readable(&real) {
            return;
        }
        let is_wide =
            |folder: &Path| self.user.home.starts_with(folder) || folder.components().count() <= 2;
        let folder = real.parent().filter(|folder| !is_wide(folder) && folder.is_dir());
        let (list, path) = match () {
            () if is_code && real.exists() => (&mut grants.read, self.code_around(&real, is_wide)),
            () if stockade_launch::is_guarded(self.user, &real)
                || stockade_launch::is_guarded(self.user, &named) =>
            {
                return access.guarded.push(real);
            }
            () if real.starts_with("/etc") && real.exists() => (&mut grants.read, real.as_path()),
            () if real.is_dir() => (&mut grants.write, real.as_path()),
            // A database keeps its journal beside itself.
            () if real.is_file() && has_ending(&real, DATABASES) => {
                (&mut grants.write, folder.unwrap_or(&real))
            }
            () if real.is_file() => (&mut grants.read, real.as_path()),
            () => match folder.filter(|_| real.extension().is_some() && !is_code) {
                Some(folder) => (&mut grants.write, folder),
                None => return,
            },
        };
        list.extend(path.to_str().map(template::literal));
    }

    /// A script's whole project, or else its folder. A hidden folder directly in home holds more than code.
    fn code_around<'p>(&self, real: &'p Path, is_wide: impl Fn(&Path) -> bool) -> &'p Path {
        if real.is_dir() && !stockade_launch::is_guarded(self.user, real)
            || !has_ending(real, SCRIPTS)
        {
            return real;
        }
        let is_fit = |folder: &&Path| {
            !is_wide(folder)
                && (!stockade_launch::is_guarded(self.user, folder)
                    || folder.parent() != Some(&self.user.home))
        };
        let mut folders = real.ancestors().skip(1).take_while(is_fit).peekable();
        let own = folders
            .peek()
            .copied()
            .filter(|folder| !stockade_launch::is_guarded(self.user, folder));
        folders
            .find(|folder| PROJECT_MARKS.iter().any(|mark| folder.join(mark).is_file()))
            .or(own)
            .unwrap_or(real)
    }
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|ending| own == *ending))
}

/// A service on this machine or the LAN that a URL names, which `public` would not reach.
fn local_host(text: &str) -> Option<HostRule> {
    let (scheme, rest) = text.split_once("://")?;
    let scheme = scheme.rsplit('=').next()?;
    let (name, port) = split_port(rest.split(['/', '?', '#']).next()?.rsplit('@').next()?)?;
    let usual = || PORTS.iter().find(|(known, _)| scheme.starts_with(known)).map(|(_, port)| *port);
    let name = Name::parse(name)
        .filter(|name| !matches!(name, Name::Address(at) if is_metadata_service(*at)))?;
    Some(HostRule::At(name, port.or_else(usual)?)).filter(|rule| !HostRule::Public.covers(rule))
}
