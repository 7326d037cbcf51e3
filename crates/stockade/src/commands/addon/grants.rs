//! `stockade addon allow`, `disallow` and `why`

use serde_json::{Value, json};
use stockade_diagnostics::with_causes;
use stockade_ops::addons::{self, ChangeGrants, GrantsChanged};
use stockade_ops::{Error, Ops, approve, commit};
use stockade_permissions::Grants;
use stockade_permissions::denial::{self, Denial};

use crate::args::addon::Regrant;
use crate::args::{Consent, Format};
use crate::commands::flags;
use crate::failure::{DONE, Outcome};
use crate::ui::{self, Stream, TerminalPrompter};
use crate::{input, screens};

pub(super) fn allow(ops: &Ops, args: &Regrant) -> Outcome {
    let plan = ChangeGrants::allow(ops, &args.name, &flags::grants(&args.grants))?;
    print_widening(ops, &args.name, &plan);
    let differs = plan.differs();
    let server = plan.entry();
    let approved = approve(ops, plan, &TerminalPrompter::new(ops, args.consent))?;
    if differs {
        input::store_missing_secrets(ops, &server)?;
    }
    print_outcome(&commit(ops, approved)?, args.format);
    DONE
}

pub(super) fn disallow(ops: &Ops, args: &Regrant) -> Outcome {
    let plan = ChangeGrants::disallow(ops, &args.name, &flags::grants(&args.grants))?;
    let lost = Grants { protect: Vec::new(), ..plan.lost() };
    let unprotected = Grants { protect: plan.lifted_protections(ops), ..Grants::default() };
    screens::print_grants(ops, &format!("{} loses", args.name), &lost);
    screens::print_grants(ops, &format!("{} would no longer have", args.name), &unprotected);
    print_review(&plan);
    for grant in plan.lost_without_effect(ops) {
        let lost = denial::command(None, &grant);
        let kept = denial::command(None, &plan.entry().grants());
        ui::warn(&format!("{lost} is still part of what it keeps: {kept}"));
    }
    let approved = approve(ops, plan, &TerminalPrompter::new(ops, args.consent))?;
    print_outcome(&commit(ops, approved)?, args.format);
    DONE
}

pub(super) fn why(ops: &Ops, name: &str, format: Format) -> Outcome {
    let denials = addons::denials(ops, name)?;
    if format.json {
        let rows: Value = denials.open.iter().map(|denial| denial_json(name, denial)).collect();
        ui::json(&json!({ "addon": name, "denials": rows }));
        return DONE;
    }
    if denials.open.is_empty() {
        ui::say(&format!("No denial of {name} is on record."));
    }
    if !denials.observes_paths {
        ui::hint("paths are not observed, since `explain = false`");
    }
    let mut proposals = Vec::new();
    for Denial { what, grants, is_warning } in &denials.open {
        let label = if *is_warning { "warning: " } else { "" };
        ui::say(&format!("{label}{name} {what}"));
        if !grants.is_empty() && !proposals.contains(&grants) {
            ui::say(&format!("  {}", denial::command(Some(name), grants)));
            proposals.push(grants);
        }
    }
    if ui::stdin_is_terminal() {
        for grants in proposals {
            propose(ops, name, grants)?;
        }
    }
    DONE
}

fn denial_json(name: &str, Denial { what, grants, is_warning }: &Denial) -> Value {
    let command = (!grants.is_empty()).then(|| denial::command(Some(name), grants));
    json!({ "what": what, "warning": is_warning, "command": command })
}

/// A proposal that is refused or declined does not stop the next one.
fn propose(ops: &Ops, name: &str, grants: &Grants) -> Result<(), Error> {
    let plan = match ChangeGrants::allow_denied(ops, name, grants) {
        Ok(Some(plan)) => plan,
        Ok(None) => return Ok(()),
        Err(error) => {
            ui::status("");
            ui::warn(&with_causes(&error));
            return Ok(());
        }
    };
    ui::status("");
    print_widening(ops, name, &plan);
    if let Ok(approved) = approve(ops, plan, &TerminalPrompter::new(ops, Consent::default())) {
        print_outcome(&commit(ops, approved)?, Format::default());
    }
    Ok(())
}

fn print_widening(ops: &Ops, name: &str, plan: &ChangeGrants) {
    if plan.adds_first_capabilities() {
        ui::warn(&format!("{name} has no [capabilities] so far, and will get these grants alone"));
    }
    screens::print_grants(ops, &format!("{name} would gain"), &plan.gained());
    print_review(plan);
}

fn print_review(plan: &ChangeGrants) {
    for note in plan.notes() {
        ui::warn(note);
    }
    screens::print_findings(plan.findings(), Stream::Err);
}

fn print_outcome(changed: &GrantsChanged, format: Format) {
    let name = &changed.addon;
    if format.json {
        ui::json(changed);
    } else if changed.differs {
        ui::say(&format!("Changed the grants of {name}. They hold from its next call."));
    } else {
        ui::say(&format!("{name} has that already."));
    }
}
