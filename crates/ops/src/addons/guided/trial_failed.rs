//! Words a trial start that failed for good, and the command to run next.

use std::fmt;

use stockade_diagnostics::text;
use stockade_install::ProbeError;
use stockade_permissions::{Grants, denial};

use super::attempt::Purpose;
use super::likely_cause::LikelyCause;
use super::report::StartReport;

#[derive(Debug)]
pub struct TrialFailed {
    pub(super) purpose: Purpose,
    pub(super) report: StartReport,
    pub(super) reason: ProbeError,
    /// Whether the user has just seen the report, and has declined its grants.
    pub(super) was_shown: bool,
    /// Whether an addon of this name is installed, which `logs`, `why` and `allow` would then mean.
    pub(super) is_installed: bool,
    pub(super) has_download: bool,
    /// The versions of Node that the package asks for, if it had to start on another.
    pub(super) unmet_node_range: Option<String>,
    pub(super) likely_cause: Option<LikelyCause>,
    /// The grants that the user agreed to on the way.
    pub(super) allowed: Grants,
    /// `None` if the command holds a secret.
    pub(super) command: Option<Vec<String>>,
}

impl fmt::Display for TrialFailed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let StartReport { name, failure, denied, are_causes, .. } = &self.report;
        match self.purpose {
            Purpose::Add => write!(f, "addon `{name}` ")?,
            Purpose::Import => f.write_str("it ")?,
        }
        if self.was_shown {
            return f.write_str("did not start");
        }
        // The gateway's own note knows nothing of the policies, and would name each grant once more.
        let is_only_described =
            denied.iter().all(|one| one.refusal.is_none() && one.denial.grants.is_empty());
        if self.purpose == Purpose::Add && *are_causes && is_only_described {
            return write!(f, "{}", self.reason);
        }
        f.write_str(failure.as_deref().unwrap_or_default())?;
        for line in self.report.describe_denials() {
            write!(f, "\nstockade: {line}")?;
        }
        Ok(())
    }
}

impl TrialFailed {
    pub(crate) fn next_steps(&self) -> String {
        let name = &self.report.name;
        let mut steps = match (self.purpose, self.is_installed) {
            (Purpose::Add, true) => "nothing was changed",
            _ => "nothing was installed",
        }
        .to_owned();
        if self.has_download {
            steps += ", and the download is kept for a day";
        }
        steps += ". ";
        if !self.is_installed {
            steps += &format!("`stockade addon logs {name}` shows all that it printed. ");
        }

        if let Some(range) = self.unmet_node_range.as_ref().filter(|_| !self.report.are_causes) {
            return format!(
                "{steps}Its `engines` ask for Node {range}: install such a Node, and try again"
            );
        }

        let mut proposed = Grants::default();
        for grants in self.report.proposed_grants() {
            proposed.add(&grants);
        }
        // A path that may be written may also be read.
        proposed.read.retain(|path| !proposed.write.contains(path));
        if proposed.is_empty() {
            return steps + &self.without_proposal();
        }
        format!("{steps}If it should have that, {}", self.how_to_grant(&proposed))
    }

    fn without_proposal(&self) -> String {
        if self.purpose == Purpose::Import {
            return match &self.likely_cause {
                Some(cause @ LikelyCause::SkippedScript(_)) => cause.advice(),
                Some(cause) => {
                    format!("{}. Put that in its entry, and import again", cause.advice())
                }
                None => "Correct its entry, or try --allow-scripts, and import again".to_owned(),
            };
        }
        let likely_advice = self.likely_cause.as_ref().map(LikelyCause::advice);
        let mut advice = likely_advice.unwrap_or_else(|| {
            "It may need arguments after `--`, a variable with --env, an --allow-… grant or \
             --allow-scripts; --no-verify installs it untried"
                .to_owned()
        });
        if !self.allowed.is_empty() {
            let flags = denial::command(None, &self.allowed);
            advice +=
                &format!(". If you change the command, add what you have granted:\n  {flags}");
        }
        advice
    }

    fn how_to_grant(&self, proposed: &Grants) -> String {
        let allow = denial::command(Some(&self.report.name), proposed);
        let mut all = self.allowed.clone();
        all.add(proposed);
        match (self.purpose, &self.command) {
            (Purpose::Add, Some(words)) => format!("run:\n  {}", with_flags(words, &all)),
            (Purpose::Import, Some(words)) => {
                format!("run:\n  {allow}\n  {}", with_flags(words, &Grants::default()))
            }
            (_, None) if self.is_installed => {
                format!("run the same command again, with:\n  {}", denial::command(None, &all))
            }
            (_, None) => format!("run this, and then the same command again:\n  {allow}"),
        }
    }
}

/// Writes the command with the flags of these grants, before any of the server's own arguments.
fn with_flags(words: &[String], grants: &Grants) -> String {
    let end_of_flags = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let (before, after) = words.split_at(end_of_flags);
    let words = [before, &grants.flags(), after].concat();
    text::command_line(words.iter().map(String::as_str))
}
