//! `stockade addon revoke`, `unrevoke` and `revocations`

use serde_json::{Value, json};
use stockade_ops::revocations::{self, InForce, LiftRevocation, Revoke};
use stockade_ops::{Error, Ops, commit_unasked};
use stockade_policy::revocation::Revocation;
use stockade_types::Target;

use crate::args::addon::Revoked;
use crate::args::{Consent, Format};
use crate::failure::{DONE, Outcome};
use crate::ui::{self, Stream, Table};

pub(super) fn revoke(ops: &Ops, named: &Revoked, reason: Option<String>) -> Outcome {
    let target = parse_target(named)?;
    let stopped = commit_unasked(ops, Revoke::plan(target.clone(), reason))?;
    if stopped.is_empty() {
        ui::say(&format!("Revoked {target}. Nothing installed matches it."));
    } else {
        ui::say(&format!("Revoked {target}. This stops {}.", stopped.join(", ")));
    }
    DONE
}

pub(super) fn unrevoke(ops: &Ops, named: &Revoked, consent: Consent) -> Outcome {
    let target = parse_target(named)?;
    let plan = LiftRevocation::plan(ops, target.clone())?;
    let also_revoked_by = ui::approve_and_commit(ops, plan, consent)?;
    ui::say(&format!("Lifted the revocation of {target}."));
    if let Some(org) = also_revoked_by {
        ui::warn(&format!("{org} has revoked it too"));
    }
    DONE
}

pub(super) fn list(ops: &Ops, format: Format) -> Outcome {
    let all = revocations::list(ops)?;
    if format.json {
        ui::json(&json!({ "revocations": all.iter().map(to_json).collect::<Value>() }));
    } else if all.is_empty() {
        ui::say("Nothing is revoked.");
    } else {
        let mut table = Table::with_header(&["NAME", "VERSION", "BY", "REASON"]);
        for InForce { org, revocation: Revocation { target, reason } } in &all {
            let version = target.version.as_deref().unwrap_or("all");
            let issuer = org.as_deref().unwrap_or("you");
            table.row([target.name.as_str(), version, issuer, reason].map(Into::into));
        }
        table.print(Stream::Out);
    }
    DONE
}

fn to_json(InForce { org, revocation }: &InForce) -> Value {
    let Revocation { target, reason } = revocation;
    json!({ "name": target.name, "version": target.version, "org": org, "reason": reason })
}

fn parse_target(named: &Revoked) -> Result<Target, Error> {
    Ok(named.name.parse::<Target>()?.at(named.version.clone())?)
}
