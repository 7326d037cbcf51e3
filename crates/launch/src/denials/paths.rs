//! Puts a refused access in words, and proposes the grant that would allow it.

use std::path::{Path, PathBuf};

use stockade_diagnostics::text;
use stockade_egress::Refused;
use stockade_permissions::Grants;
use stockade_permissions::denial::Denial;
use stockade_sandbox::{Access, Confinement, PROGRAM_FOLDERS, PathAction, PathDenial};
use stockade_types::hosts::{HTTPS_PORT, Host, HostRule, LOOPBACK, is_metadata_service};
use stockade_types::template;

use super::harmless::is_harmless;
use crate::guarded::GuardedPaths;

const MAX_SHOWN_CHARS: usize = 200;

pub(crate) struct Explainer {
    pub(crate) guarded_paths: GuardedPaths,
    pub(crate) confinement: Confinement,
    /// The real paths that the addon's arguments name.
    pub(crate) argument_paths: Vec<PathBuf>,
    /// The addon's code and its HOME, which lie among Stockade's own folders.
    pub(crate) own_folders: Vec<PathBuf>,
}

impl Explainer {
    /// Returns `None` for an access that is not worth reporting.
    pub(super) fn explain(&self, refused: Refused) -> Option<Denial> {
        Some(match refused {
            Refused::Path(denial) => return self.explain_path(&denial),
            Refused::Socket(_) => notice("was denied a socket".to_owned()),
            Refused::Name(name) => {
                propose_host(format!("was denied the host {name}"), Host::Name(name), HTTPS_PORT)
            }
            Refused::Host(host, port) => {
                propose_host(format!("was denied a connection to {host}:{port}"), host, port)
            }
            Refused::Address { name, address, port } => {
                let what = format!(
                    "was denied {name}:{port}, which leads to the private address {address}"
                );
                propose_host(what, Host::Address(address), port)
            }
            Refused::OtherName { at, presented: Some(name) } => warning(format!(
                "connected to {at} and asked there for another host, {}",
                printable(&name)
            )),
            Refused::OtherName { at, presented: None } => {
                notice(format!("was denied {at}, since it gave no TLS server name or HTTP/1 Host"))
            }
            Refused::Unreachable { at, reason } => {
                notice(format!("could not reach {at}: {}", printable(&reason)))
            }
        })
    }

    fn explain_path(&self, denial: &PathDenial) -> Option<Denial> {
        let shown = printable(&denial.path.to_string_lossy());
        if denial.action == PathAction::Execute {
            let what = format!("was denied starting {shown}, which its `exec` does not list");
            return Some(notice(what));
        }
        let is_read = denial.action == PathAction::Read;
        if self.is_around_own_folders(&denial.path) {
            // Runtimes read the folders above their code, and try to write caches beside it.
            if is_read || is_harmless(denial) {
                return None;
            }
            return Some(notice(format!("was denied writing {shown}, among its own code")));
        }
        if self.deserves_warning(denial) {
            let verb = if is_read { "read" } else { "write" };
            return Some(warning(format!("tried to {verb} {shown}, which is guarded")));
        }
        if is_harmless(denial) {
            return None;
        }
        self.propose_path(denial, &shown)
    }

    /// Whether the path is among Stockade's own files, and is inside or above the addon's folders.
    fn is_around_own_folders(&self, path: &Path) -> bool {
        let is_inside_or_above = |own: &PathBuf| path.starts_with(own) || own.starts_with(path);
        self.guarded_paths.is_never_granted(path) && self.own_folders.iter().any(is_inside_or_above)
    }

    fn deserves_warning(&self, denial: &PathDenial) -> bool {
        if self.guarded_paths.is_never_granted(&denial.path) {
            return true;
        }
        // Reopening is denied for a file that the user did grant, and that has been replaced since.
        let was_granted = denial.action == PathAction::Reopen;
        self.guarded_paths.is_guarded(&denial.path) && !was_granted && !is_harmless(denial)
    }

    fn propose_path(&self, denial: &PathDenial, shown: &str) -> Option<Denial> {
        let path = denial.path.as_path();
        let (what, access) = match denial.action {
            PathAction::Reopen => {
                let what = format!(
                    "was denied {shown}, which was replaced after it started: a grant holds a file, not its name"
                );
                let was_writable = self.confinement.permits(path, Access::Write);
                (what, if was_writable { Access::Write } else { Access::Read })
            }
            PathAction::Read => (format!("was denied reading {shown}"), Access::Read),
            _ => (format!("was denied writing {shown}"), Access::Write),
        };
        // Only a grant of the folder covers a file that is new, or that keeps being replaced.
        let needs_folder = matches!(denial.action, PathAction::Create | PathAction::Reopen);
        let narrowest = if needs_folder { path.parent()? } else { path };

        let mut grants = Grants::default();
        if let Some(proposed) = self.path_to_propose(narrowest, access).and_then(Path::to_str) {
            match access {
                Access::Read => grants.read.push(template::literal(proposed)),
                Access::Write => grants.write.push(template::literal(proposed)),
            }
        }
        Some(Denial { grants, ..notice(what) })
    }

    fn path_to_propose<'p>(&'p self, narrowest: &'p Path, access: Access) -> Option<&'p Path> {
        if let Some(folder) = self.enclosing_project(narrowest)
            && self.is_safe_to_propose(folder, access)
        {
            return Some(folder);
        }
        self.is_safe_to_propose(narrowest, access).then_some(narrowest)
    }

    /// Finds the repository whose `.git` holds the path, or else the innermost folder around the
    /// path that an argument names. Either would otherwise have to be granted file by file.
    fn enclosing_project<'p>(&'p self, path: &'p Path) -> Option<&'p Path> {
        let git_folder = path.ancestors().find(|folder| folder.ends_with(".git"));
        if let Some(repository) = git_folder.and_then(Path::parent) {
            return Some(repository);
        }
        let named = self.argument_paths.iter().filter(|folder| path.starts_with(folder));
        named.max().map(PathBuf::as_path)
    }

    fn is_safe_to_propose(&self, path: &Path, access: Access) -> bool {
        // The user must be able to see exactly which path the command grants.
        let is_shown_exactly = path.to_str().is_some_and(|text| printable(text) == text);
        // One look at `/etc` is no reason to propose all of it, unless an argument names it.
        let is_top_level = path.parent().and_then(Path::parent).is_none();
        let is_argument = self.argument_paths.iter().any(|argument| argument == path);
        let is_too_wide =
            (is_top_level && !is_argument) || self.guarded_paths.is_home_or_above(path);
        let writes_system = access == Access::Write
            && PROGRAM_FOLDERS
                .iter()
                .chain(&["/etc", "/run"])
                .any(|system| path.starts_with(system));
        is_shown_exactly && !is_too_wide && !writes_system && !self.guarded_paths.is_left_out(path)
    }
}

fn propose_host(what: String, host: Host, port: u16) -> Denial {
    let host = match host {
        Host::Address(address) if is_metadata_service(address) => {
            return warning(format!("{what}, where a cloud hands out credentials"));
        }
        Host::Address(address) if LOOPBACK.contains(&address) => Host::Name("localhost".to_owned()),
        other => other,
    };
    let rule = HostRule::At(host, port);
    let mut grants = Grants::default();
    // The addon chooses the name, and could choose one such as `public` that means more when typed.
    if rule.to_string().parse::<HostRule>().is_ok_and(|typed| typed == rule) {
        grants.hosts.push(rule);
    }
    Denial { grants, ..notice(what) }
}

/// A denial that proposes no grant.
fn notice(what: String) -> Denial {
    Denial { what, grants: Grants::default(), is_warning: false }
}

fn warning(what: String) -> Denial {
    Denial { is_warning: true, ..notice(what) }
}

/// Makes text that the addon chose safe to show.
fn printable(text: &str) -> String {
    text::one_line(&text::shorten(text, MAX_SHOWN_CHARS)).into_owned()
}
