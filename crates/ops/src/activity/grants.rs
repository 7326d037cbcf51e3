//! Checks the grants that denials proposed against the config and the policies of now.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use stockade_activity::{DenialSummary, GrantState};
use stockade_permissions::denial;
use stockade_policy::config::Config;
use stockade_store::RulesWatch;

use crate::addons::ChangeGrants;
use crate::context::Ops;

/// Each check plans a launch. Older denials keep the proposal that they were recorded with.
const MAX_CHECKED: usize = 50;
/// A check goes with any change of the rules. This is for a change at the path that it names.
const CHECK_LIFETIME: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct GrantChecks {
    /// The latest check of each command.
    checks: HashMap<String, (Instant, GrantState)>,
    watch: Option<RulesWatch>,
}

impl GrantChecks {
    /// Call this before reading the rules for a review, so that no change falls between the two.
    pub(super) fn forget_outdated(&mut self, ops: &Ops) {
        let start_watch = || ops.store().watch_rules(&ops.user().directory);
        let have_rules_changed = self.watch.get_or_insert_with(start_watch).any_changed();
        self.checks
            .retain(|_, (checked, _)| !have_rules_changed && checked.elapsed() < CHECK_LIFETIME);
    }

    pub(super) fn review(&mut self, ops: &Ops, config: &Config, denials: &mut [DenialSummary]) {
        for denial in denials.iter_mut().filter(|denial| denial.grant.is_some()).take(MAX_CHECKED) {
            let Some(command) = denial.grant.take() else { continue };
            let check = || (Instant::now(), state_of(ops, config, &denial.addon, &command));
            denial.state = self.checks.entry(command.clone()).or_insert_with(check).1;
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
