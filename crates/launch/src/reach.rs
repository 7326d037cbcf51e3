//! The files that one launch can reach, each checked against the guarded paths.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use stockade_policy::addon_policy::SandboxMode;
use stockade_policy::capabilities::{Capabilities, Filesystem};
use stockade_policy::rules::Rules;
use stockade_policy::server::Server;
use stockade_sandbox::{Access, Exclusion, PathRule, is_always_readable};
use stockade_store::file;

use crate::guard::Guard;
use crate::links::{self, Traced, trace};
use crate::program::Program;
use crate::{Error, Host, interpreter};

pub(crate) struct Reach<'a> {
    host: &'a Host,
    guard: &'a Guard,
    server: &'a Server,
    data: &'a Path,
    /// What the entry's capabilities name.
    pub(crate) granted: Vec<PathRule>,
    /// Its own code and interpreter, and the certificates that its variables name.
    pub(crate) implied: Vec<PathRule>,
    /// Granted paths that do not exist, and so are left out.
    pub(crate) absent: Vec<PathBuf>,
    /// The links that lead to any of these.
    pub(crate) links: Vec<PathBuf>,
}

impl<'a> Reach<'a> {
    pub(crate) fn new(
        host: &'a Host,
        guard: &'a Guard,
        server: &'a Server,
        capabilities: &Capabilities,
        data: &'a Path,
    ) -> Result<Self, Error> {
        let (granted, implied, absent, links) = Default::default();
        let mut reach = Self { host, guard, server, data, granted, implied, absent, links };
        for stored in capabilities.readable() {
            reach.grant(stored, Access::Read)?;
        }
        for stored in capabilities.writable() {
            reach.grant(stored, Access::Write)?;
        }
        for stored in &server.code {
            let real = reach.resolve(&host.expand_path(stored, data))?;
            real.filter(|real| !guard.is_home_or_above(real))
                .map(|r| reach.imply(&r))
                .transpose()?;
        }
        Ok(reach)
    }

    fn grant(&mut self, stored: &str, access: Access) -> Result<(), Error> {
        let named = self.host.expand_path(stored, self.data);
        if named.starts_with(self.data) {
            return Ok(());
        }
        if self.guard.is_own(&named) {
            return Err(Error::OwnPath(named));
        }
        match self.resolve(&named)? {
            Some(real) if self.guard.is_own(&real) => return Err(Error::OwnPath(real)),
            Some(real) => {
                if access == Access::Write && real == Path::new("/") {
                    // What whole-disk write leaves out is still readable.
                    self.granted.push(self.guard.narrow(&real, Access::Read));
                }
                self.granted.push(self.guard.narrow(&real, access));
            }
            None => {}
        }
        Ok(())
    }

    /// The real path of a stored one, or `None` if it does not exist.
    fn resolve(&mut self, named: &Path) -> Result<Option<PathBuf>, Error> {
        let Traced { real, links } = match trace(named) {
            Ok(traced) => traced,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.absent.push(named.to_owned());
                return Ok(None);
            }
            Err(source) => return Err(Error::BadGrant { path: named.to_owned(), source }),
        };
        if let Some(link) = links.iter().find(|link| !links::is_fixed(link, self.guard)) {
            return Err(Error::UntrustedLink { named: named.to_owned(), link: link.clone(), real });
        }
        let names_guarded =
            || links.iter().any(|l| self.guard.is_guarded(l)) || self.guard.is_guarded(named);
        if !links.is_empty() && self.guard.is_guarded(&real) && !names_guarded() {
            return Err(Error::GuardedTarget { named: named.to_owned(), real });
        }
        self.links.extend(links);
        Ok(Some(real))
    }

    /// Makes the command, its interpreter and that interpreter's installation readable.
    pub(crate) fn add_program(&mut self, program: &Program, rules: &Rules) -> Result<(), Error> {
        let files = [Some(&program.file), program.interpreter.as_ref()];
        for (index, path) in files.into_iter().flatten().enumerate() {
            let Traced { real, links } =
                trace(path).map_err(|source| Error::NotRunnable { path: path.clone(), source })?;
            self.links.extend(links.iter().cloned());
            for grant in interpreter::installation(path, &real, self.guard) {
                self.imply_grant(grant)?;
            }
            // A script's first line must not be a way to have any file granted.
            let is_chosen = index == 0 || self.server.interpreter.is_some();
            if self.can_read(&real) || !is_chosen && !interpreter::is_known(&real) {
                continue;
            }
            if !links.is_empty() && !interpreter::is_known(&real) {
                let mut writable = writable_by_addons(self.host, rules, self.guard);
                writable.extend(self.granted.iter().filter(|g| g.access == Access::Write).cloned());
                if let Some(link) = links.into_iter().find(|link| can_replace(&writable, link)) {
                    return Err(Error::UntrustedLink { named: path.clone(), link, real });
                }
            }
            self.imply(&real)?;
        }
        Ok(())
    }

    /// Makes a file that one of the user's settings names readable, where that is safe.
    pub(crate) fn add_setting(&mut self, named: &Path) {
        let real =
            trace(named).ok().filter(|to| to.links.iter().all(|l| links::is_fixed(l, self.guard)));
        if let Some(Traced { real, links }) =
            real.filter(|to| !self.guard.is_home_or_above(&to.real))
        {
            self.links.extend(links);
            let _ = self.imply(&real);
        }
    }

    /// Under `bwrap` only real paths exist, unless the links to them are made as well.
    pub(crate) fn add_links_among(&mut self, paths: impl Iterator<Item = PathBuf>) {
        let traced = paths.filter_map(|path| trace(&path).ok());
        let links = traced.filter(|to| self.can_read(&to.real)).flat_map(|to| to.links);
        self.links.extend(Vec::from_iter(links));
    }

    fn imply(&mut self, real: &Path) -> Result<(), Error> {
        self.imply_grant(PathRule::new(real, Access::Read))
    }

    fn imply_grant(&mut self, PathRule { path, except, .. }: PathRule) -> Result<(), Error> {
        let store = &self.host.store;
        let is_its_own = path.starts_with(store.code_dir(&self.server.name));
        if self.guard.is_own(&path) && !is_its_own && !self.can_read(&path) {
            return Err(Error::OwnPath(path));
        }
        if !self.can_read(&path) || self.granted.iter().any(|grant| grant.splits(&path)) {
            let mut grant = self.guard.narrow(&path, Access::Read);
            grant.except.extend(except.into_iter().filter(|e: &Exclusion| e.path().exists()));
            self.implied.push(grant);
        }
        Ok(())
    }

    pub(crate) fn can_read(&self, real: &Path) -> bool {
        is_always_readable(real)
            || real.starts_with(self.data)
            || self.granted.iter().chain(&self.implied).any(|grant| grant.covers(real))
    }
}

/// What the configured addons can write, enabled or not, in this workspace and in their own.
pub(crate) fn writable_by_addons(host: &Host, rules: &Rules, guard: &Guard) -> Vec<PathRule> {
    let mut grants = Vec::new();
    for server in rules.config.servers() {
        let data = host.store.addon_home(&server.name);
        let capabilities = capabilities_for(server, rules);
        let stored = capabilities.iter().flat_map(|capabilities| capabilities.writable());
        let usable = |stored: &&str| {
            !stockade_policy::template::uses_workspace(stored)
                || guard.workspace(&host.directory).is_ok()
        };
        let workspaces = server.workspaces.iter().flatten().map(String::as_str);
        for stored in stored.filter(usable).chain(workspaces.filter(|_| server.uses_workspace())) {
            grants.push(
                guard.narrow(&file::resolve(&host.expand_path(stored, &data)), Access::Write),
            );
        }
        grants.push(PathRule::new(data, Access::Write));
    }
    grants
}

/// Whether one of these write grants lets the entry at `path` be made or swapped.
pub(crate) fn can_replace(writable: &[PathRule], path: &Path) -> bool {
    let folder = path.parent().unwrap_or(path);
    writable.iter().any(|grant| grant.covers(folder) && !grant.splits(folder))
}

/// What confines an entry: its own block, or what `addons.sandbox` puts in its place.
pub(crate) fn capabilities_for<'s>(
    server: &'s Server,
    rules: &Rules,
) -> Option<Cow<'s, Capabilities>> {
    let filesystem = match (&server.capabilities, rules.addons().sandbox) {
        (Some(own), _) => return Some(Cow::Borrowed(own)),
        (None, SandboxMode::Off) => return None,
        (None, SandboxMode::Auto) => Filesystem::ReadWrite,
        (None, SandboxMode::Strict) => Filesystem::ReadOnly,
    };
    Some(Cow::Owned(Capabilities { filesystem, ..Capabilities::default() }))
}
