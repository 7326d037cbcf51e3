//! Puts a refusal in words, with the grant that would lift it.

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

const LONGEST_SHOWN: usize = 200;

pub(crate) struct Explainer {
    pub(crate) guarded_paths: GuardedPaths,
    pub(crate) confinement: Confinement,
    /// The real paths that its arguments name.
    pub(crate) told: Vec<PathBuf>,
    /// Its own folders, which lie among Stockade's.
    pub(crate) own: Vec<PathBuf>,
}

fn stated(what: String) -> Denial {
    Denial { what, grants: Grants::default(), is_warning: false }
}

fn warning(what: String) -> Denial {
    Denial { is_warning: true, ..stated(what) }
}

fn shown(text: &str) -> String {
    text::one_line(&text::shorten(text, LONGEST_SHOWN)).into_owned()
}

impl Explainer {
    /// `None` for what is harmless.
    pub(super) fn explain(&self, refused: Refused) -> Option<Denial> {
        Some(match refused {
            Refused::Path(denial) => return self.of_path(&denial),
            Refused::Name(name) => {
                of_host(format!("was denied the host {name}"), Host::Name(name), HTTPS_PORT)
            }
            Refused::Host(host, port) => {
                of_host(format!("was denied a connection to {host}:{port}"), host, port)
            }
            Refused::Address { name, address, port } => {
                let what = format!(
                    "was denied {name}:{port}, which leads to the private address {address}"
                );
                of_host(what, Host::Address(address), port)
            }
            Refused::OtherName { at, presented: Some(name) } => warning(format!(
                "connected to {at} and asked there for another host, {}",
                shown(&name)
            )),
            Refused::OtherName { at, presented: None } => {
                stated(format!("was denied {at}, since it gave no TLS server name or HTTP/1 Host"))
            }
            Refused::Unreachable { at, why } => {
                stated(format!("could not reach {at}: {}", shown(&why)))
            }
        })
    }

    fn of_path(&self, denial: &PathDenial) -> Option<Denial> {
        let (Self { guarded_paths, own, .. }, PathDenial { act, path }) = (self, denial);
        let name = shown(&path.to_string_lossy());
        let is_near_its_own = |own: &PathBuf| own.starts_with(path) || path.starts_with(own);
        let verb = if *act == PathAction::Read { "read" } else { "write" };
        match act {
            PathAction::Execute => {
                return Some(stated(format!(
                    "was denied starting {name}, which its `exec` does not list"
                )));
            }
            _ if guarded_paths.is_own(path) && own.iter().any(is_near_its_own) => {
                let is_telling = *act != PathAction::Read && !is_harmless(denial);
                return is_telling
                    .then(|| stated(format!("was denied writing {name}, among its own code")));
            }
            _ if guarded_paths.is_own(path)
                || guarded_paths.is_guarded(path)
                    && *act != PathAction::Reopen
                    && !is_harmless(denial) =>
            {
                return Some(warning(format!("tried to {verb} {name}, which is guarded")));
            }
            _ if is_harmless(denial) => return None,
            _ => {}
        }
        let is_written = self.confinement.permits(path, Access::Write);
        let (what, access) = match act {
            PathAction::Reopen => (
                format!(
                    "was denied {name}, which was replaced after it started: a grant holds a file, not its name"
                ),
                if is_written { Access::Write } else { Access::Read },
            ),
            PathAction::Read => (format!("was denied reading {name}"), Access::Read),
            _ => (format!("was denied writing {name}"), Access::Write),
        };
        let narrowest = if matches!(act, PathAction::Create | PathAction::Reopen) {
            path.parent()?
        } else {
            path
        };
        let is_proposable = |path: &&Path| self.is_proposable(path, access);
        let proposed = self.wider(narrowest).into_iter().chain([narrowest]).find(is_proposable);
        let stored = Vec::from_iter(proposed.and_then(Path::to_str).map(template::literal));
        let grants = match access {
            Access::Read => Grants { read: stored, ..Grants::default() },
            Access::Write => Grants { write: stored, ..Grants::default() },
        };
        Some(Denial { grants, ..stated(what) })
    }

    /// The repository whose `.git` it is in, or else the folder that the user told it to serve.
    /// Either would otherwise be granted file by file.
    fn wider<'p>(&'p self, path: &'p Path) -> Option<&'p Path> {
        let repository =
            path.ancestors().find(|folder| folder.ends_with(".git")).and_then(Path::parent);
        let told = self.told.iter().filter(|told| path.starts_with(told)).max();
        repository.or(told.map(PathBuf::as_path))
    }

    fn is_proposable(&self, path: &Path, access: Access) -> bool {
        let is_system =
            PROGRAM_FOLDERS.iter().chain(&["/etc", "/run"]).any(|system| path.starts_with(system));
        let is_typeable = path.to_str().is_some_and(|text| shown(text) == text);
        // One look at `/etc` is no reason to be offered all of it.
        let is_top_level = path.parent().and_then(Path::parent).is_none();
        is_typeable
            && (!is_top_level || self.told.iter().any(|told| told == path))
            && !self.guarded_paths.is_home_or_above(path)
            && !self.guarded_paths.is_guarded(path)
            && !self.guarded_paths.is_own(path)
            && !(is_system && access == Access::Write)
    }
}

fn of_host(what: String, host: Host, port: u16) -> Denial {
    let host = match host {
        Host::Address(address) if is_metadata_service(address) => {
            return warning(format!("{what}, where a cloud hands out credentials"));
        }
        Host::Address(address) if LOOPBACK.contains(&address) => Host::Name("localhost".to_owned()),
        other => other,
    };
    // It could look up the very word that grants every host.
    let rule = HostRule::At(host, port);
    let hosts = Vec::from_iter(rule.to_string().parse().ok().filter(|typed| *typed == rule));
    Denial { grants: Grants { hosts, ..Grants::default() }, ..stated(what) }
}
