//! Finds the servers to import, and decides which projects' files count.

use stockade_clients::{Client, ClientEntry, ConfigFile, Plan as Moves, Stay, Unmovable};
use stockade_diagnostics::text;
use stockade_policy::config::Config;

use super::locks::LockChange;
use crate::consent::{Prompter, approve};
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};
use crate::registry;
use crate::wording::count;

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// A client's name or a file. `None` stands for every client.
    pub target: Option<String>,
    /// Writes one entry that serves every addon, in place of one for each server.
    pub merge: bool,
    pub allow_scripts: bool,
}

impl Request {
    pub(super) fn named_file(&self) -> Option<&str> {
        self.target.as_deref().filter(|target| Client::named(target).is_none())
    }
}

/// What happens to a project's file that the user did not name. Anyone who can commit to the
/// project can write that file.
#[derive(Clone, Copy)]
pub(super) enum ProjectFiles<'a> {
    AskFirst(&'a dyn Prompter),
    /// For a preview, in which nothing runs.
    Include,
}

/// The servers of an import, and where each of them stands.
pub(super) struct Servers {
    pub(super) plan: Moves,
    pub(super) locks: Vec<LockChange>,
    /// Whether a file could not be read or written.
    pub(super) had_failure: bool,
}

impl Servers {
    /// Notes that these entries stay as they are, because of `error`.
    pub(super) fn leave(&mut self, entries: Vec<ClientEntry>, error: &Error) {
        self.leave_because(entries, stockade_diagnostics::with_causes(error));
    }

    pub(super) fn leave_because(&mut self, entries: Vec<ClientEntry>, message: String) {
        let reason = Unmovable::Failed { message };
        for entry in entries {
            self.plan.stays.push(Stay { entry, reason: reason.clone() });
        }
    }
}

pub(super) fn discover(
    ops: &Ops,
    config: &Config,
    request: &Request,
    project_files: ProjectFiles<'_>,
) -> Result<Servers, Error> {
    let files = match request.named_file() {
        Some(path) => vec![ConfigFile::at(ops.user(), path)?],
        None => ConfigFile::all(ops.user(), request.target.as_deref().and_then(Client::named)),
    };
    let mut included = Vec::new();
    let mut excluded = Vec::new();
    let mut had_failure = false;
    for file in files {
        let servers = match file.entries() {
            Ok(servers) => servers,
            Err(error) => {
                ops.reporter().failed(&error.into());
                had_failure = true;
                Vec::new()
            }
        };
        let is_included = match project_files {
            ProjectFiles::AskFirst(prompter) if request.named_file().is_none() => {
                ask_if_projects(ops, &file, &servers, prompter)
            }
            _ => true,
        };
        ops.check_interrupted()?;
        if is_included {
            included.extend(servers);
        } else {
            let path = text::command_line([ops.abbreviate(&file.path).as_str()]);
            let reason = Unmovable::UnconfirmedProject { file: path };
            excluded
                .extend(servers.into_iter().map(|entry| Stay { entry, reason: reason.clone() }));
        }
    }

    let mut plan = Moves::make(ops.user(), config, &registry::in_force(ops)?, included)?;
    if request.merge {
        plan.prepare_to_merge(ops.user());
    }
    plan.stays.extend(excluded);
    Ok(Servers { plan, locks: Vec::new(), had_failure })
}

/// Returns whether the file's servers are included. Only a project's file with something to move
/// needs a question.
fn ask_if_projects(
    ops: &Ops,
    file: &ConfigFile,
    servers: &[ClientEntry],
    prompter: &dyn Prompter,
) -> bool {
    let movable = servers.iter().filter(|server| !server.runs_stockade()).count();
    if file.project.is_none() || movable == 0 {
        return true;
    }
    let plan = IncludeProjectFile { path: ops.abbreviate(&file.path), servers: movable };
    approve(ops, plan, prompter).is_ok()
}

/// Has a project's servers considered. The import that follows has a consent of its own.
struct IncludeProjectFile {
    path: String,
    servers: usize,
}

impl Plan for IncludeProjectFile {
    type Outcome = ();

    fn consent(&self) -> Consent {
        let servers = count(self.servers, "server");
        Consent::InPerson(format!("The project's {} has {servers}. Include it?", self.path))
    }

    fn perform(self, _: &Ops, _: Committing) -> Result<Done<()>, Error> {
        Ok(Done::unlogged(()))
    }
}
