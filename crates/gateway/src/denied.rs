//! Records what the sandbox has denied an addon, with the command that would grant it.

use stockade_launch::Launch;
use stockade_permissions::Grants;
use stockade_permissions::denial::{self, Denial};
use stockade_policy::rules::Moment;
use stockade_policy::server::ServerEntry;
use stockade_store::audit::Identity;

use crate::records::Event;
use crate::shared::Shared;

/// Denials share a record only if one grant would allow them, so that no command grants more than
/// the user has been shown.
pub(crate) fn record(
    shared: &Shared,
    entry: &ServerEntry,
    identity: &Identity,
    denials: &[&Denial],
) {
    if shared.is_trial() {
        return;
    }
    let is_alike = |one: &&Denial, next: &&Denial| {
        one.grants == next.grants && one.is_warning == next.is_warning
    };
    for alike in denials.chunk_by(is_alike) {
        let Denial { grants, is_warning, .. } = alike[0];
        let is_proposed = !grants.is_empty() && policies_allow(shared, entry, grants);
        let event = Event::Denied {
            addon: &entry.name,
            denials: alike.iter().map(|denial| denial.what.as_str()).collect(),
            grant: is_proposed.then(|| denial::command(Some(&entry.name), grants)),
            warning: *is_warning,
            left_out: None,
        };
        shared.records.event(identity.clone(), &event);
    }
}

fn policies_allow(shared: &Shared, entry: &ServerEntry, grants: &Grants) -> bool {
    let rules = shared.current_rules();
    let mut widened = entry.clone();
    if widened.allow(grants).is_err() {
        return false;
    }
    let launch = Launch::addon(&shared.user, &rules, &widened);
    if launch.check_reach().is_err() {
        return false;
    }
    // A preview reads the disk, so it is made only where a policy could object to what it finds.
    if !rules.addons().block_risky {
        return true;
    }
    launch
        .preview()
        .is_ok_and(|preview| rules.check_findings(&preview.findings, Moment::Install).is_ok())
}
