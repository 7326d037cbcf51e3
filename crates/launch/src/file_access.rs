//! The files that one launch can reach, each checked against the guarded paths.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use stockade_permissions::{Permissions, append_new};
use stockade_policy::rules::Rules;
use stockade_sandbox::{Access, PathRule, is_always_readable};

use crate::guarded::GuardedPaths;
use crate::links::{Traced, trace};
use crate::program::Program;
use crate::writable::WritablePaths;
use crate::{Error, UserContext, interpreter, protected, sockets};

/// What belongs to the launched extension, and so needs no grant.
pub(crate) struct OwnFiles<'a> {
    /// What `{data}` stands for.
    pub(crate) data: &'a Path,
    /// The folder of the addon's installs.
    pub(crate) code_dir: Option<PathBuf>,
    /// The folders that the entry lists under `code`, in stored form.
    pub(crate) code: &'a [String],
    /// Whether the entry names the interpreter, rather than a script's first line.
    pub(crate) names_interpreter: bool,
}

/// What chose a program that is to run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ChosenBy {
    /// The entry or the manifest, which the user has approved.
    Approval,
    /// A script's `#!` line, which the user has not seen.
    Script,
}

pub(crate) struct FileAccess<'a> {
    user: &'a UserContext,
    guarded_paths: &'a GuardedPaths,
    own: OwnFiles<'a>,
    /// The rules for the paths that the permissions name.
    pub(crate) granted: Vec<PathRule>,
    /// The rules for what is readable without a grant: the extension's code, its interpreter, and
    /// the certificates that its variables name.
    pub(crate) implied: Vec<PathRule>,
    /// The real paths that stay read-only inside the write grants. Each exists. A link stands for
    /// its own place, and its target is listed by itself.
    pub(crate) protected: Vec<PathBuf>,
    /// The protected paths inside the write grants that do not exist, and so could be created.
    pub(crate) absent_protected: Vec<PathBuf>,
    /// The entries of `protect`, in stored form, that no write grant covers.
    pub(crate) uncovered_protected: Vec<String>,
    /// The real paths of the granted Unix sockets, which need not exist yet.
    pub(crate) sockets: Vec<PathBuf>,
    /// Granted paths that do not exist, and so are left out.
    pub(crate) absent: Vec<PathBuf>,
    /// The links that lead to the granted and the implied paths.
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
            protected: Vec::new(),
            absent_protected: Vec::new(),
            uncovered_protected: Vec::new(),
            sockets: Vec::new(),
            absent: Vec::new(),
            links: Vec::new(),
        };
        for stored in &permissions.read {
            files.add_grant(stored, Access::Read)?;
        }
        for stored in &permissions.write {
            files.add_grant(stored, Access::Write)?;
        }
        for stored in files.own.code {
            files.add_code_folder(stored)?;
        }
        for stored in &permissions.sockets {
            files.add_socket(stored)?;
        }
        let protections = protected::resolve(user, &permissions.protect, &files.granted)?;
        files.protected = protections.held;
        files.absent_protected = protections.absent;
        files.uncovered_protected = protections.uncovered;
        Ok(files)
    }

    pub(crate) fn can_read(&self, real: &Path) -> bool {
        is_always_readable(real)
            || real.starts_with(self.own.data)
            || self.granted.iter().chain(&self.implied).any(|rule| rule.covers(real))
    }

    /// Makes the command, its interpreter and that interpreter's installation readable.
    pub(crate) fn add_program(&mut self, program: &Program, rules: &Rules) -> Result<(), Error> {
        self.add_executable(&program.file, ChosenBy::Approval, rules)?;
        if let Some(interpreter) = &program.interpreter {
            let chosen_by =
                if self.own.names_interpreter { ChosenBy::Approval } else { ChosenBy::Script };
            self.add_executable(interpreter, chosen_by, rules)?;
        }
        Ok(())
    }

    /// Makes a path that one of the user's settings names readable, unless that is unsafe.
    pub(crate) fn add_setting(&mut self, named: &Path) {
        let Ok(traced) = trace(named) else { return };
        if traced.untrusted_link(self.guarded_paths).is_some()
            || self.guarded_paths.is_home_or_above(&traced.real)
        {
            return;
        }
        self.links.extend(traced.links);
        // A setting that names a path which is never granted is left out, and stops no launch.
        let _ = self.imply(PathRule::new(traced.real, Access::Read));
    }

    /// Records the links by which these paths lead to something readable. Where mounts hide
    /// what is not granted, only real paths exist unless the links to them are made as well.
    pub(crate) fn add_links_among(&mut self, paths: impl Iterator<Item = PathBuf>) {
        for path in paths {
            if let Ok(traced) = trace(&path)
                && self.can_read(&traced.real)
            {
                self.links.extend(traced.links);
            }
        }
    }

    fn add_grant(&mut self, stored: &str, access: Access) -> Result<(), Error> {
        let named = self.user.expand_path(stored, self.own.data);
        // The extension can always write its own `{data}`.
        if named.starts_with(self.own.data) {
            return Ok(());
        }
        if self.guarded_paths.is_never_granted(&named) {
            return Err(Error::NeverGranted(named));
        }
        let Some(real) = self.resolve(&named)? else { return Ok(()) };
        if self.guarded_paths.is_never_granted(&real) {
            return Err(Error::NeverGranted(real));
        }
        if access == Access::Write && real == Path::new("/") {
            // A grant to write the whole disk leaves out the system's folders, which stay readable.
            self.granted.push(self.guarded_paths.rule_for(&real, Access::Read));
        }
        self.granted.push(self.guarded_paths.rule_for(&real, access));
        Ok(())
    }

    fn add_socket(&mut self, stored: &str) -> Result<(), Error> {
        let named = self.user.expand_path(stored, self.own.data);
        let traced = sockets::resolve(&named, self.guarded_paths)?;
        self.links.extend(traced.links);
        append_new(&mut self.sockets, &[traced.real]);
        Ok(())
    }

    fn add_code_folder(&mut self, stored: &str) -> Result<(), Error> {
        let named = self.user.expand_path(stored, self.own.data);
        let Some(real) = self.resolve(&named)? else { return Ok(()) };
        // Keeping a script directly in the home folder must not make that whole folder readable.
        if self.guarded_paths.is_home_or_above(&real) {
            return Ok(());
        }
        self.imply(PathRule::new(real, Access::Read))
    }

    /// Finds the real path, after checking the links on the way. Returns `None`, and records the
    /// path as absent, if it does not exist.
    fn resolve(&mut self, named: &Path) -> Result<Option<PathBuf>, Error> {
        let traced = match trace(named) {
            Ok(traced) => traced,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.absent.push(named.to_owned());
                return Ok(None);
            }
            Err(source) => return Err(Error::BadGrant { path: named.to_owned(), source }),
        };
        if let Some(link) = traced.untrusted_link(self.guarded_paths).cloned() {
            return Err(Error::UntrustedLink { named: named.to_owned(), link, real: traced.real });
        }
        if traced.hides_guarded_target(named, self.guarded_paths) {
            return Err(Error::GuardedTarget { named: named.to_owned(), real: traced.real });
        }
        self.links.extend(traced.links);
        Ok(Some(traced.real))
    }

    fn add_executable(
        &mut self,
        path: &Path,
        chosen_by: ChosenBy,
        rules: &Rules,
    ) -> Result<(), Error> {
        let traced =
            trace(path).map_err(|source| Error::NotRunnable { path: path.to_owned(), source })?;
        self.links.extend_from_slice(&traced.links);
        for rule in interpreter::installation(path, &traced.real, self.guarded_paths) {
            self.imply(rule)?;
        }
        if self.can_read(&traced.real) {
            return Ok(());
        }
        if !interpreter::is_known(&traced.real) {
            // A script's first line must not be a way to make any file readable.
            if chosen_by == ChosenBy::Script {
                return Ok(());
            }
            self.check_links_to_program(path, &traced, rules)?;
        }
        self.imply(PathRule::new(traced.real, Access::Read))
    }

    /// Refuses a program behind a link that this extension, or any addon, could have redirected.
    fn check_links_to_program(
        &self,
        named: &Path,
        traced: &Traced,
        rules: &Rules,
    ) -> Result<(), Error> {
        if traced.links.is_empty() {
            return Ok(());
        }
        let mut writable = WritablePaths::of_addons(self.user, rules, self.guarded_paths);
        writable.add(&self.granted);
        match traced.links.iter().find(|link| writable.can_replace(link)) {
            Some(link) => Err(Error::UntrustedLink {
                named: named.to_owned(),
                link: link.clone(),
                real: traced.real.clone(),
            }),
            None => Ok(()),
        }
    }

    /// Makes the rule's path readable without a grant, except for what the rule excludes.
    fn imply(&mut self, needed: PathRule) -> Result<(), Error> {
        let path = needed.path;
        let is_readable = self.can_read(&path);
        let is_own_install = self.own.code_dir.as_ref().is_some_and(|dir| path.starts_with(dir));
        if self.guarded_paths.is_never_granted(&path) && !is_own_install && !is_readable {
            return Err(Error::NeverGranted(path));
        }
        // A grant that is split at this path does not cover all that is below the path.
        let is_split = self.granted.iter().any(|rule| rule.splits(&path));
        if is_readable && !is_split {
            return Ok(());
        }
        let mut rule = self.guarded_paths.rule_for(&path, Access::Read);
        rule.exclusions
            .extend(needed.exclusions.into_iter().filter(|excluded| excluded.path().exists()));
        self.implied.push(rule);
        Ok(())
    }
}
