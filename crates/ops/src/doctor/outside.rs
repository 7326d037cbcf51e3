//! Reports the servers outside Stockade, which a policy may forbid.

use stockade_diagnostics::text;
use stockade_policy::refusal::{Refusal, policy_name};

use super::Checks;
use crate::clients::OutsideServer;
use crate::context::Ops;

pub(super) fn check(ops: &Ops, outside: &[OutsideServer], checks: &mut Checks) {
    let Err(Refusal::Policy { owner, .. }) = ops.readable_rules().check_outside_servers_allowed()
    else {
        return warn(outside, checks);
    };
    let subject = "outside servers";
    if outside.is_empty() {
        return checks.ok(subject, "none");
    }
    let policy = policy_name(owner.as_deref());
    checks.failed(subject, format!("forbidden by `addons.forbid_outside_servers` in {policy}"));
    for server in outside {
        let detail = format!("{}\n{}", server.summary(), text::one_line(&server.fix));
        checks.failed(&format!("client {}", server.client), detail);
    }
}

/// One line for each file.
fn warn(outside: &[OutsideServer], checks: &mut Checks) {
    for in_file in outside.chunk_by(|one, next| one.file == next.file) {
        let OutsideServer { client, file, reason, .. } = &in_file[0];
        let names: Vec<_> = in_file.iter().filter_map(|server| server.name.as_deref()).collect();
        let detail = if names.is_empty() {
            reason.clone()
        } else {
            format!("outside Stockade: {} (see `stockade import {file}`)", names.join(", "))
        };
        checks.warning(&format!("client {client}"), detail);
    }
}
