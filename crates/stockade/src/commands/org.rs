//! `stockade policy org …`

use std::path::Path;

use serde_json::{Value, json};
use stockade_ops::authoring::{OrgKey, SignOptions, Unsigned};
use stockade_ops::org::{
    self, Effects, InstallSigned, Proposed, SignedFile, Status, TrustKey, Uninstall, UntrustKey,
    Verified, is_stale,
};
use stockade_ops::{Error, Ops, commit_unasked, count};
use stockade_policy::addon_policy::{AddonPolicy, Admission};
use stockade_policy::flow::FlowSettings;
use stockade_policy::org::{Content, Feed, OrgPolicy};

use crate::args::admin::{Org, Sign};
use crate::args::{Consent, Format};
use crate::failure::{DONE, Outcome};
use crate::screens;
use crate::ui::{self, Cell, Stream, Table, Tone};

pub(super) fn run(ops: &Ops, command: Org) -> Outcome {
    match command {
        Org::Key { org, format } => key(ops, &org, format),
        Org::Sign(args) => sign(ops, args),
        Org::Verify { file, format } => verify(ops, &file, format),
        Org::Trust { key: Some(key), org, consent, .. } => {
            trust(ops, TrustKey::plan(ops, &key, &org)?, consent)
        }
        Org::Trust { key: None, format, .. } => list_keys(ops, format),
        Org::Untrust { key, .. } => untrust(ops, &key),
        Org::Install { file, trust: and_trust, consent } => {
            let plan = InstallSigned::from_file(&file)?;
            if and_trust {
                trust(ops, plan.trust_signer(ops)?, consent)?;
            }
            install(ops, plan)
        }
        Org::Uninstall(consent) => uninstall(ops, consent),
        Org::Sync { from } => install(ops, InstallSigned::from_feed(ops, from)?),
        Org::Status { file, named_file, format } => {
            status(ops, file.or(named_file).as_deref(), format)
        }
    }
}

fn open_key(ops: &Ops, org: &str) -> Result<OrgKey, Error> {
    if let Some(path) = OrgKey::file_to_be_made(ops, org) {
        let path = ops.abbreviate(&path);
        ui::status(&format!("Making a key pair for {org}. Keep {path} secret, and backed up."));
    }
    OrgKey::open(ops, org)
}

fn key(ops: &Ops, org: &str, format: Format) -> Outcome {
    let public_key = open_key(ops, org)?.public_key();
    if format.json {
        ui::json(&json!({ "org": org, "public_key": public_key }));
    } else {
        ui::say(&public_key);
    }
    DONE
}

fn sign(ops: &Ops, Sign { file, org, policy_version, valid_for, out }: Sign) -> Outcome {
    let unsigned = Unsigned::read(&file)?;
    let options = SignOptions { policy_version, valid_for, out };
    let signed = unsigned.sign(ops, &open_key(ops, &org)?, options)?;
    ui::say(&format!("Signed the {}: {}", signed.kind, signed.file.display()));
    DONE
}

fn verify(ops: &Ops, path: &Path, format: Format) -> Outcome {
    let Verified { description, signer } = org::verify(ops, path)?;
    if format.json {
        ui::json(&json!({
            "valid": true,
            "trusted": true,
            "content": description,
            "signer_public_key": signer,
        }));
    } else {
        ui::say(&format!("Valid: {description}, signed by the trusted key {signer}."));
    }
    DONE
}

fn trust(ops: &Ops, plan: TrustKey, consent: Consent) -> Outcome {
    let public_key = ui::approve_and_commit(ops, plan, consent)?;
    ui::say(&format!("Trusting {public_key}."));
    DONE
}

fn list_keys(ops: &Ops, format: Format) -> Outcome {
    let trust = org::trusted_keys(ops)?;
    if format.json {
        ui::json(&trust);
    } else if trust.keys.is_empty() {
        ui::say("No key is trusted.");
    } else {
        let mut table = Table::with_header(&["KEY", "ORGANISATION", "ADDED"]);
        for key in &trust.keys {
            table.row([&key.public_key, &key.org, &key.added_at].map(Into::into));
        }
        table.print(Stream::Out);
    }
    DONE
}

fn untrust(ops: &Ops, key: &str) -> Outcome {
    let public_key = commit_unasked(ops, UntrustKey::plan(key)?)?;
    ui::say(&format!("No longer trusting {public_key}."));
    if let Err(error) = ops.check_rules() {
        ui::warn(&format!("nothing can be installed or served until this is put right: {error}"));
        ui::hint("install a newly signed file, or run `stockade policy org uninstall`");
    }
    DONE
}

fn install(ops: &Ops, plan: InstallSigned) -> Outcome {
    let SignedFile { description, content } = commit_unasked(ops, plan)?;
    ui::say(&format!("Installed {description}."));
    match content {
        Content::OrgPolicy { policy: OrgPolicy { feed: Some(_), .. }, .. } => {
            ui::hint("`stockade policy org sync` fetches its revocation feed");
        }
        Content::Feed(feed) if is_stale(&feed) => ui::warn("that feed has already expired"),
        _ => {}
    }
    DONE
}

fn uninstall(ops: &Ops, consent: Consent) -> Outcome {
    let remaining = ui::approve_and_commit(ops, Uninstall, consent)?;
    ui::say("No signed policy or feed is installed.");
    for owner in remaining {
        ui::warn(&format!("the policy of {owner} stays in force"));
    }
    DONE
}

fn status(ops: &Ops, file: Option<&Path>, format: Format) -> Outcome {
    let Status { policies, feed, trust } = org::status(ops)?;
    let effects = org::effects(ops, file)?;
    if format.json {
        let feed = feed.as_ref().map(feed_json);
        let Effects { file, addons, plugins, outside } = effects;
        ui::json(&json!({
            "floors": policies,
            "feed": feed,
            "keys": trust.keys,
            "file": file,
            "addons": addons,
            "plugins": plugins,
            "outside": outside,
        }));
        return DONE;
    }
    let mut table = Table::default();
    for policy in &policies {
        table.field("policy", policy_lines(policy));
    }
    if policies.is_empty() {
        table.field("policy", ["none"]);
    }
    table.field("feed", [feed.as_ref().map_or("none".into(), feed_cell)]);
    table.field("keys", trust.keys.iter().map(|key| format!("{} {}", key.public_key, key.org)));
    if let Some(proposed) = &effects.file {
        table.field("file", proposed_lines(proposed));
    }
    table.print(Stream::Out);
    screens::print_effects(&effects);
    DONE
}

fn proposed_lines(proposed: &Proposed) -> Vec<String> {
    let signature = match (proposed.signed, proposed.trusted) {
        (false, _) => "not signed",
        (true, false) => "signed by a key that is not trusted",
        (true, true) => "signed by a trusted key",
    };
    let mut lines = vec![format!("{}, {signature}", proposed.path)];
    if !proposed.enforced {
        lines.push("it is marked as not enforced, and is explained as if it were".to_owned());
    }
    lines
        .extend(proposed.policy.iter().flat_map(|policy| policy_lines(policy).into_iter().skip(1)));
    if let Some(OrgPolicy { addons, .. }) = &proposed.policy
        && addons.policy != Admission::Allowlist
        && !addons.allowlist.is_empty()
    {
        lines.push("its allowlist has no effect without `policy = \"allowlist\"`".to_owned());
    }
    lines
}

/// The policy's owner, and then each key that it tightens.
fn policy_lines(policy: &OrgPolicy) -> Vec<String> {
    let loosest = json!(AddonPolicy::LOOSEST);
    let mut lines = vec![policy.owner.clone()];
    if let Value::Object(keys) = json!(policy.addons) {
        for (key, value) in keys {
            if loosest[&key] != value {
                lines.push(format!("  addons.{key} = {value}"));
            }
        }
    }
    for (key, list) in [("deny", &policy.tools.deny), ("ask", &policy.tools.ask)] {
        if !list.is_empty() {
            lines.push(format!("  tools.{key} = {}", json!(list)));
        }
    }
    if policy.flow != FlowSettings::LOOSEST {
        lines.push(format!("  flow.mode = {}", json!(policy.flow.mode)));
    }
    lines
}

fn feed_json(feed: &Feed) -> Value {
    json!({
        "org": feed.org,
        "sequence": feed.sequence,
        "expires_at": expiry(feed),
        "stale": is_stale(feed),
        "revocations": feed.revocations.0.len(),
    })
}

fn feed_cell(feed: &Feed) -> Cell {
    if is_stale(feed) {
        return Tone::Bad.cell(format!("{}, stale since {}", feed.org, expiry(feed)));
    }
    let revocations = count(feed.revocations.0.len(), "revocation");
    format!("{}, {revocations}, fresh until {}", feed.org, expiry(feed)).into()
}

fn expiry(feed: &Feed) -> String {
    humantime::format_rfc3339_seconds(feed.expires_at).to_string()
}
