//! The import as a whole: its preview, its plan and its commit.

use std::mem;

use stockade_diagnostics::{explain, with_causes};

use super::discover::{ProjectFiles, Request, Servers, discover};
use super::locks::LockChange;
use super::observer::Observer;
use super::report::Report;
use super::rewrite::{rewrite_files, write_locks};
use super::server::{self, Prepared};
use crate::consent::Prompter;
use crate::context::Ops;
use crate::error::Error;
use crate::installer::{InstallOptions, Installer};
use crate::plan::{Committing, Consent, Done, Plan};
use crate::wording::count;

/// What an import would do, with the same warnings and refusals. Nothing is asked, started or
/// written.
pub fn preview(ops: &Ops, request: &Request, prompter: &dyn Prompter) -> Result<Report, Error> {
    // Under `-y` nobody is asked, so a project's file has the same fate as in the import itself.
    let project_files = if prompter.assumes_yes() {
        ProjectFiles::AskFirst(prompter)
    } else {
        ProjectFiles::Include
    };
    let (_, mut servers, _) = prepare_all(ops, request, project_files)?;
    if request.named_file().is_none() {
        for planned in &mut servers.plan.moves {
            let mut files = planned.entries.iter().map(|entry| &entry.file);
            if let Some(file) = files.find(|file| file.project.is_some()) {
                let path = ops.abbreviate(&file.path);
                planned.notes.push(format!("only if you name or confirm {path}"));
            }
        }
    }
    Ok(Report::of(ops, &servers))
}

/// Finds the servers and applies the rules. There is one [`Prepared`] for each move that is left.
fn prepare_all(
    ops: &Ops,
    request: &Request,
    project_files: ProjectFiles<'_>,
) -> Result<(Installer, Servers, Vec<Prepared>), Error> {
    let options =
        InstallOptions { allow_scripts: request.allow_scripts, ..InstallOptions::default() };
    let installer = Installer::open(ops, options)?;
    let mut servers = discover(ops, &installer.rules.config, request, project_files)?;
    let mut prepared = Vec::new();
    for mut planned in mem::take(&mut servers.plan.moves) {
        match server::prepare(&installer, &mut planned) {
            Ok(ready) => {
                servers.plan.moves.push(planned);
                prepared.push(ready);
            }
            // Nothing else reports this refusal, so the reason includes its next step.
            Err(error) => servers.leave_because(planned.entries, explain(&error)),
        }
    }
    servers.locks = LockChange::plan_each(ops, &servers.plan.moves);
    Ok((installer, servers, prepared))
}

/// Starts each server confined, installs those that work, and points the clients at them.
pub struct Import<'a> {
    installer: Installer,
    servers: Servers,
    /// One for each of the moves in `servers`, in the same order.
    prepared: Vec<Prepared>,
    merge: bool,
    observer: &'a dyn Observer,
}

impl<'a> Import<'a> {
    /// `prompter` is asked about each project's file.
    pub fn plan(
        ops: &Ops,
        request: &Request,
        prompter: &dyn Prompter,
        observer: &'a dyn Observer,
    ) -> Result<Self, Error> {
        let (installer, servers, prepared) =
            prepare_all(ops, request, ProjectFiles::AskFirst(prompter))?;
        Ok(Self { installer, servers, prepared, merge: request.merge, observer })
    }

    pub fn report(&self) -> Report {
        Report::of(&self.installer.ops, &self.servers)
    }
}

impl Plan for Import<'_> {
    type Outcome = Report;

    fn consent(&self) -> Consent {
        let servers = count(self.prepared.len(), "server");
        Consent::Widening(format!("Start {servers} confined, and move what works?"))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Report>, Error> {
        let Self { installer, mut servers, prepared, merge, observer } = self;
        for (mut planned, prepared) in mem::take(&mut servers.plan.moves).into_iter().zip(prepared)
        {
            let installed = server::install(&installer, &mut planned, prepared, observer);
            ops.end_step();
            ops.check_interrupted().map_err(|_| Error::ImportInterrupted)?;
            match installed {
                Ok(()) => servers.plan.moves.push(planned),
                Err(error) => {
                    let name = &planned.entries[0].name;
                    let mut warning = format!("{name} stays as it is: {}", with_causes(&error));
                    if let Error::TrialFailed(failed) = &error {
                        warning += &format!("\nhint: {}", failed.next_steps());
                    }
                    ops.warn(&warning);
                    servers.leave(planned.entries, &error);
                }
            }
        }
        let events = rewrite_files(ops, &mut servers, merge, observer);
        write_locks(ops, &mut servers);
        Ok(Done::logged(Report::of(ops, &servers), events))
    }
}
