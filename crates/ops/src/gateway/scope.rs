//! What a gateway serves.

use std::path::{Path, PathBuf};

use stockade_gateway::{Setup, Source};
use stockade_install::MissingAddons;

use crate::console::LockedTools;
use crate::context::Ops;
use crate::error::Error;

#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// Serves this addon or plugin alone, under its tools' own names.
    pub only: Option<String>,
    /// The folder that `{workspace}` stands for, in place of the current one.
    pub workspace: Option<PathBuf>,
    /// Offers two tools, to find and to call, in place of all.
    pub search: bool,
}

impl Scope {
    pub(super) fn into_setup(self, ops: &Ops) -> Result<Setup, Error> {
        let mut setup = setup(ops, Source::Installed, self.only);
        setup.searches = self.search;
        if let Some(workspace) = self.workspace {
            setup.user.directory = real_folder(&workspace)?;
        }
        if let Some(name) = &setup.only {
            check_installed(&ops.with_user(setup.user.clone()), name)?;
        }
        Ok(setup)
    }
}

pub(crate) fn setup(ops: &Ops, source: Source, only: Option<String>) -> Setup {
    Setup {
        user: ops.user().clone(),
        source,
        only,
        searches: false,
        console: &LockedTools,
        find_missing: |user, config| {
            MissingAddons::here(user, config).map(|missing| (missing.project, missing.names))
        },
        warn: ops.reporter().gateway_warnings(),
    }
}

/// Serves one client on standard input and output, until the client leaves.
pub fn serve_stdio(ops: &Ops, scope: Scope) -> Result<(), Error> {
    Ok(stockade_gateway::serve_stdio(scope.into_setup(ops)?)?)
}

fn real_folder(workspace: &Path) -> Result<PathBuf, Error> {
    match workspace.canonicalize() {
        Ok(real) if real.is_dir() => Ok(real),
        _ => Err(Error::WorkspaceNotAFolder(workspace.to_owned())),
    }
}

/// Files that cannot be read are for the gateway to report, since one that serves outlasts that.
fn check_installed(ops: &Ops, name: &str) -> Result<(), Error> {
    let (Ok(approvals), Ok(config)) = (ops.store().approvals(), ops.config()) else {
        return Ok(());
    };
    if approvals.contains_key(name) {
        return Ok(());
    }
    let is_listed = |missing: MissingAddons| missing.names.iter().any(|listed| listed == name);
    // A gateway waits for a locked addon, so that it can tell its client what to do.
    if ops.user().entry_meant_by(&config, name).is_some()
        || MissingAddons::here(ops.user(), &config).is_some_and(is_listed)
    {
        return Ok(());
    }
    Err(stockade_install::Error::not_installed(name, &config).into())
}
