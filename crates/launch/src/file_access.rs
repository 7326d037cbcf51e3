//! The files that one launch can reach, each checked against the guarded paths.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use stockade_permissions::Permissions;
use stockade_policy::rules::Rules;
use stockade_sandbox::{Access, Exclusion, PathRule, is_always_readable};
use stockade_store::file;

use crate::guarded::GuardedPaths;
use crate::links::{self, Traced, trace};
use crate::program::Program;
use crate::{Error, UserContext, interpreter};

/// What belongs to the launched extension, and so needs no grant.
pub(crate) struct OwnFiles<'a> {
    /// What `{data}` stands for.
    pub(crate) data: &'a Path,
    /// The folder of its installs.
    pub(crate) code_dir: Option<PathBuf>,
    /// The folders that its entry lists under `code`, in stored form.
    pub(crate) code: &'a [String],
    /// Whether its entry names the interpreter, rather than a script's first line.
    pub(crate) names_interpreter: bool,
}

pub(crate) struct FileAccess<'a> {
    user: &'a UserContext,
    guarded_paths: &'a GuardedPaths,
    own: OwnFiles<'a>,
    /// What its permissions name.
    pub(crate) granted: Vec<PathRule>,
    /// Its own code and interpreter, and the certificates that its variables name.
    pub(crate) implied: Vec<PathRule>,
    /// Granted paths that do not exist, and so are left out.
    pub(crate) absent: Vec<PathBuf>,
    /// The links that lead to any of these.
    pub(crate) links: Vec<PathBuf>,
}

impl<'a> FileAccess<'a> {
    pub(crate) fn new(
        user: &'a UserContext,
        guarded_paths: &'a GuardedPaths,
        own: OwnFiles<'a>,
        permissions: &Permissions,
    ) -> Result<Self, Error> {
        let mut files = Self {
            user,
            guarded_paths,
            own,
            granted: Vec::new(),
            implied: Vec::new(),
            absent: Vec::new(),
            links: Vec::new(),
        };
        for stored in &permissions.read {
            files.grant(stored, Access::Read)?;
        }
        for stored in &permissions.write {
            files.grant(stored, Access::Write)?;
        }
        for stored in files.own.code {
            let real = files.resolve(&user.expand_path(stored, files.own.data))?;
            real.filter(|real| !guarded_paths.is_home_or_above(real))
                .map(|r| files.imply(&r))
                .transpose()?;
        }
        Ok(files)
    }

    fn grant(&mut self, stored: &str, access: Access) -> Result<(), Error> {
        let named = self.user.expand_path(stored, self.own.data);
        if named.starts_with(self.own.data) {
            return Ok(());
        }
        if self.guarded_paths.is_own(&named) {
            return Err(Error::OwnPath(named));
        }
        match self.resolve(&named)? {
            Some(real) if self.guarded_paths.is_own(&real) => return Err(Error::OwnPath(real)),
            Some(real) => {
                if access == Access::Write && real == Path::new("/") {
                    // What whole-disk write leaves out is still readable.
                    self.granted.push(self.guarded_paths.narrow(&real, Access::Read));
                }
                self.granted.push(self.guarded_paths.narrow(&real, access));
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
        if let Some(link) = links.iter().find(|link| !links::is_fixed(link, self.guarded_paths)) {
            return Err(Error::UntrustedLink { named: named.to_owned(), link: link.clone(), real });
        }
        let names_guarded = || {
            links.iter().any(|l| self.guarded_paths.is_guarded(l))
                || self.guarded_paths.is_guarded(named)
        };
        if !links.is_empty() && self.guarded_paths.is_guarded(&real) && !names_guarded() {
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
            for grant in interpreter::installation(path, &real, self.guarded_paths) {
                self.imply_grant(grant)?;
            }
            // A script's first line must not be a way to have any file granted.
            let is_chosen = index == 0 || self.own.names_interpreter;
            if self.can_read(&real) || !is_chosen && !interpreter::is_known(&real) {
                continue;
            }
            if !links.is_empty() && !interpreter::is_known(&real) {
                let mut writable = writable_by_addons(self.user, rules, self.guarded_paths);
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
        let real = trace(named)
            .ok()
            .filter(|to| to.links.iter().all(|l| links::is_fixed(l, self.guarded_paths)));
        if let Some(Traced { real, links }) =
            real.filter(|to| !self.guarded_paths.is_home_or_above(&to.real))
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
        let is_its_own = self.own.code_dir.as_ref().is_some_and(|own| path.starts_with(own));
        if self.guarded_paths.is_own(&path) && !is_its_own && !self.can_read(&path) {
            return Err(Error::OwnPath(path));
        }
        if !self.can_read(&path) || self.granted.iter().any(|grant| grant.splits(&path)) {
            let mut grant = self.guarded_paths.narrow(&path, Access::Read);
            grant.except.extend(except.into_iter().filter(|e: &Exclusion| e.path().exists()));
            self.implied.push(grant);
        }
        Ok(())
    }

    pub(crate) fn can_read(&self, real: &Path) -> bool {
        is_always_readable(real)
            || real.starts_with(self.own.data)
            || self.granted.iter().chain(&self.implied).any(|grant| grant.covers(real))
    }
}

/// What the configured addons can write, enabled or not, in this workspace and in their own.
pub(crate) fn writable_by_addons(
    user: &UserContext,
    rules: &Rules,
    guarded_paths: &GuardedPaths,
) -> Vec<PathRule> {
    let mut grants = Vec::new();
    for server in rules.config.servers() {
        let data = user.store.addon_home(&server.name);
        let isolation = rules.addon_isolation(server);
        let stored = isolation
            .permissions()
            .into_iter()
            .flat_map(|granted| &granted.write)
            .map(String::as_str);
        let usable = |stored: &&str| {
            !stockade_types::template::uses_workspace(stored)
                || guarded_paths.workspace(&user.directory).is_ok()
        };
        let workspaces = server.workspaces.iter().flatten().map(String::as_str);
        for stored in stored.filter(usable).chain(workspaces.filter(|_| server.uses_workspace())) {
            grants.push(
                guarded_paths
                    .narrow(&file::resolve(&user.expand_path(stored, &data)), Access::Write),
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
