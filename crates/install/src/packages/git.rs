//! Gets one commit of a git repository.
//!
//! The user's own git fetches it outside the sandbox, because a private repository needs their SSH
//! agent or their credential helper. That only stores objects: it runs no hook, filter or submodule.
//! The files are checked out inside the sandbox.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;
use stockade_launch::{Scratch, UserContext, program};
use stockade_permissions::Network;
use stockade_policy::rules::Rules;
use stockade_policy::source_checks::CommitPlace;
use stockade_redact::Redactor;
use stockade_store::file;
use stockade_types::package::Ecosystem;
use stockade_types::{GitPackage, Target};

use super::cooldown;
use super::job::{Job, last_lines};
use super::request::PackageRequest;
use crate::error::LockfileError;
use crate::{Context, Error, PackageError};

/// The repository, relative to a checkout's scratch folder.
const REPOSITORY: &str = "repository";
/// Where a build puts its archive, relative to a checkout's scratch folder or an install's folder.
pub(super) const BUILT: &str = "built";
const SHOWN_COMMIT_DIGITS: usize = 12;
const MAX_ARCHIVE_BYTES: u64 = 512 << 20;

/// The files of one commit, which are deleted on drop.
pub(super) struct Checkout {
    scratch: Scratch,
    pub(super) commit: String,
    /// The package's folder, as a real path.
    pub(super) project: PathBuf,
}

/// The version that an entry from git has.
pub(crate) fn short_commit(commit: &str) -> String {
    commit.chars().take(SHOWN_COMMIT_DIGITS).collect()
}

struct Git<'a> {
    user: &'a UserContext,
    program: PathBuf,
    url: &'a str,
}

impl<'a> Git<'a> {
    fn find(request: &'a PackageRequest<'_>, url: &'a str) -> Result<Self, Error> {
        Ok(Self { user: &request.runner.user, program: request.find_tool("git")?, url })
    }

    /// Runs git unconfined in `folder`, and returns what it prints.
    fn run(&self, folder: &Path, args: &[&str]) -> Result<String, Error> {
        let mut command = program::users_tool(self.user, &self.program);
        // These are set while a hook runs, and would point git at the user's own repository.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
            command.env_remove(name);
        }
        command.env("GIT_TERMINAL_PROMPT", "0").current_dir(folder).args(args);
        let output = command.output().map_err(stockade_launch::Error::Prepare)?;
        if !output.status.success() {
            let output = Redactor::default().text(&last_lines(&output.stderr[..])).into_owned();
            return Err(PackageError::Fetch { url: self.url.to_owned(), output }.into());
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn commit_of(&self, repository: &Path, name: &str) -> Option<String> {
        self.run(repository, &["rev-parse", "--verify", &format!("{name}^{{commit}}")]).ok()
    }

    fn resolve(&self, repository: &Path, package: &GitPackage) -> Result<String, Error> {
        let reference = package.reference.as_deref().unwrap_or("HEAD");
        let mut names = vec![reference.to_owned()];
        // A branch that is named like a commit must not stand in for that commit.
        if !package.is_exact() {
            names.insert(0, format!("refs/remotes/origin/{reference}"));
        }
        if let Some(commit) = names.iter().find_map(|name| self.commit_of(repository, name)) {
            return Ok(commit);
        }
        // A clone has only the branches and the tags, and so no pull request.
        let fetched =
            self.run(repository, &["fetch", "--no-recurse-submodules", "origin", reference]);
        let name = if package.is_exact() { reference } else { "FETCH_HEAD" };
        let commit = fetched.ok().and_then(|_| self.commit_of(repository, name));
        let (url, reference) = (self.url.to_owned(), reference.to_owned());
        commit.ok_or_else(|| PackageError::NoReference { url, reference }.into())
    }

    /// Comes before the checkout, since building runs the repository's code.
    fn check_allowed(
        &self,
        rules: &Rules,
        repository: &Path,
        package: &GitPackage,
        commit: &str,
    ) -> Result<(), Error> {
        let asked = Target::of_repository(package);
        rules.check_not_revoked(&asked.name.clone().at(commit))?;
        if !rules.lists_repositories() {
            return Ok(());
        }
        let holders =
            self.run(repository, &["for-each-ref", "--format=%(refname)", "--contains", commit])?;
        let reference = package.reference.as_deref().unwrap_or("HEAD");
        let is_on_branch =
            holders.lines().any(|name| name == format!("refs/remotes/origin/{reference}"));
        let is_tagged = self
            .commit_of(repository, &format!("refs/tags/{reference}"))
            .is_some_and(|tagged| tagged == commit);
        let place = if is_on_branch || is_tagged {
            CommitPlace::OnAskedReference
        } else if holders.is_empty() {
            CommitPlace::Elsewhere
        } else {
            CommitPlace::OnAnotherReference
        };
        Ok(rules.check_commit(&asked, commit, place)?)
    }

    /// A commit's date is what its author says, so this stops haste and not fraud.
    fn check_age(
        &self,
        repository: &Path,
        commit: &str,
        request: &PackageRequest<'_>,
    ) -> Result<(), Error> {
        let age = request.runner.min_release_age;
        let Some(cutoff) = cooldown::cutoff(age) else { return Ok(()) };
        let date =
            self.run(repository, &["log", "-1", "--no-show-signature", "--format=%cI", commit])?;
        if date.parse::<Timestamp>().is_ok_and(|date| date <= cutoff) {
            return Ok(());
        }
        Err(PackageError::YoungCommit { commit: short_commit(commit), age: age.to_string() }.into())
    }
}

/// Asks which commit the branch or tag is at now. `None` if the reference is neither.
pub(super) fn newest_commit(
    request: &PackageRequest<'_>,
    package: &GitPackage,
) -> Result<Option<String>, Error> {
    if package.is_exact() {
        return Ok(None);
    }
    let name = package.reference.as_deref().unwrap_or("HEAD");
    let peeled = format!("{name}^{{}}");
    let git = Git::find(request, &package.url)?;
    let listing = git.run(Path::new("/"), &["ls-remote", "--", &package.url, name, &peeled])?;
    let references: Vec<_> = listing.lines().filter_map(|line| line.split_once('\t')).collect();
    for wanted in [
        format!("refs/heads/{name}"),
        format!("refs/tags/{peeled}"),
        format!("refs/tags/{name}"),
        name.to_owned(),
    ] {
        if let Some((commit, _)) = references.iter().find(|(_, listed)| *listed == wanted) {
            return Ok(Some((*commit).to_owned()));
        }
    }
    Ok(None)
}

impl Checkout {
    pub(super) fn fetch(
        context: Context<'_>,
        request: &PackageRequest<'_>,
        package: &GitPackage,
    ) -> Result<Self, Error> {
        let git = Git::find(request, &package.url)?;
        let wanted = match &request.options.commit {
            Some(commit) => package.at(commit)?,
            None => package.clone(),
        };
        let scratch = context.user.scratch()?;
        let repository = scratch.path().join(REPOSITORY);
        context.progress.step(&format!("Fetching {} with git", package.url));
        // Builds take their version from the history and the tags, so the clone is a whole one.
        let clone =
            ["clone", "--quiet", "--no-checkout", "--no-local", "--template=", "--origin=origin"];
        let cloned =
            git.run(scratch.path(), &[&clone[..], &["--", &package.url, REPOSITORY]].concat());
        context.check_interrupted()?;
        cloned?;
        let commit = git.resolve(&repository, &wanted)?;
        git.check_allowed(context.rules, &repository, package, &commit)?;
        git.check_age(&repository, &commit, request)?;

        let job = Job {
            context,
            permit: request.permit,
            folder: &repository,
            runtime: &git.program,
            settings: &request.runner.network_settings(),
            network: &Network::Any,
            hint: "a submodule is fetched without your logins, so it has to be public",
        };
        job.run(
            "Checking out its files",
            &git.program,
            &["checkout", "--quiet", "--detach", &commit],
        )?;
        if repository.join(".gitmodules").exists() {
            let args = ["submodule", "--quiet", "update", "--init", "--recursive"];
            job.run("Fetching its submodules", &git.program, &args)?;
        }

        let project =
            file::resolve(&repository.join(package.subdirectory.as_deref().unwrap_or(".")));
        if !project.starts_with(&repository) {
            return Err(PackageError::NoProject(package.to_string()).into());
        }
        Ok(Self { scratch, commit, project })
    }

    /// The folder for a build's jobs.
    pub(super) fn folder(&self) -> &Path {
        self.scratch.path()
    }

    pub(super) fn repository(&self) -> PathBuf {
        self.folder().join(REPOSITORY)
    }

    /// Tells the kind of package from the files.
    pub(super) fn ecosystem(&self, package: &GitPackage) -> Result<Ecosystem, PackageError> {
        let has_command = !self.package_json()["bin"].is_null();
        let is_python =
            ["pyproject.toml", "setup.py"].iter().any(|name| self.project.join(name).is_file());
        match (package.ecosystem, has_command, is_python) {
            (Some(Ecosystem::Npm), true, _) | (None, true, false) => Ok(Ecosystem::Npm),
            (Some(Ecosystem::Pypi), _, true) | (None, false, true) => Ok(Ecosystem::Pypi),
            (None, true, true) => Err(PackageError::TwoProjects(package.to_string())),
            _ => Err(PackageError::NoProject(package.to_string())),
        }
    }

    /// Null if the file is missing or cannot be read.
    pub(super) fn package_json(&self) -> Value {
        file::read_json(&self.project.join("package.json"), "").ok().flatten().unwrap_or_default()
    }

    /// Copies the archive that a build has made into an install's folder, and returns the copy.
    pub(super) fn take_archive(
        &self,
        request: &PackageRequest<'_>,
        extension: &str,
        folder: &Path,
    ) -> Result<PathBuf, Error> {
        let mut archives = file::entries(&self.folder().join(BUILT));
        // The build could have left a link to a file that it cannot read itself.
        archives.retain(|path| {
            path.extension().is_some_and(|own| own == extension) && file::resolve(path) == *path
        });
        let [archive] = &archives[..] else {
            return Err(request.no_lockfile(LockfileError::NotBuilt));
        };
        copy_archive(archive, folder)
    }
}

/// Puts a copy of a built archive in an install's folder, and returns the copy.
pub(super) fn copy_archive(archive: &Path, folder: &Path) -> Result<PathBuf, Error> {
    let copy = folder.join(BUILT).join(archive.file_name().unwrap_or_default());
    file::write(&copy, &file::read(archive, MAX_ARCHIVE_BYTES)?)?;
    Ok(copy)
}
