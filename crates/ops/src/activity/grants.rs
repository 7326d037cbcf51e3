//! Checks the grants that denials proposed against the config and the policies of now.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use stockade_activity::{DenialSummary, GrantState};
use stockade_permissions::denial;
use stockade_policy::config::Config;

use crate::addons::ChangeGrants;
use crate::context::Ops;

/// Each check plans a launch. Older denials keep the proposal that they were recorded with.
const MAX_CHECKED: usize = 50;
/// How long a summary that is kept up to date goes by an earlier check.
const CHECK_LIFETIME: Duration = Duration::from_secs(5);

/// The latest check of each command.
#[derive(Default)]
pub(super) struct GrantChecks(HashMap<String, (Instant, GrantState)>);

impl GrantChecks {
    pub(super) fn review(&mut self, ops: &Ops, config: &Config, denials: &mut [DenialSummary]) {
        self.0.retain(|_, (checked, _)| checked.elapsed() < CHECK_LIFETIME);
        for denial in denials.iter_mut().filter(|denial| denial.grant.is_some()).take(MAX_CHECKED) {
            let Some(command) = denial.grant.take() else { continue };
            let check = || (Instant::now(), state_of(ops, config, &denial.addon, &command));
            denial.state = self.0.entry(command.clone()).or_insert_with(check).1;
            if denial.state == GrantState::Proposed {
                denial.grant = Some(command);
            }
        }
    }
}

fn state_of(ops: &Ops, config: &Config, addon: &str, command: &str) -> GrantState {
    let Some(grants) = denial::proposed_by(addon, command) else { return GrantState::NotProposed };
    if config.entry(addon).is_none() {
        return GrantState::Proposed;
    }
    match ChangeGrants::allow_denied(ops, addon, &grants) {
        Ok(Some(_)) => GrantState::Proposed,
        Ok(None) => GrantState::Granted,
        Err(_) => GrantState::NotProposed,
    }
}
