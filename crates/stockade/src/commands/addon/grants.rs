//! `stockade addon allow` and `disallow`

use stockade_ops::addons::{self, AllowInNextTry, ChangeGrants, GrantsChanged};
use stockade_ops::{Ops, approve, commit};
use stockade_permissions::{Grants, denial};

use super::add;
use crate::args::Format;
use crate::args::addon::Regrant;
use crate::commands::flags;
use crate::failure::{DONE, Outcome};
use crate::ui::{self, TerminalPrompter};
use crate::{input, screens};

pub(super) fn allow(ops: &Ops, args: &Regrant) -> Outcome {
    if let Some(next_try) = addons::next_try(ops, &args.name)? {
        let plan = AllowInNextTry::typed(ops, &args.name, &flags::grants(&args.grants))?;
        screens::print_widening(ops, plan.grants());
        ui::approve_and_commit(ops, plan, args.consent)?;
        return add::try_again(&args.name, next_try, args.consent, args.format);
    }
    let plan = ChangeGrants::allow(ops, &args.name, &flags::grants(&args.grants))?;
    screens::print_widening(ops, &plan);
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
    screens::print_review(&plan);
    for grant in plan.lost_without_effect(ops) {
        let lost = denial::command(None, &grant);
        let kept = denial::command(None, &plan.entry().grants());
        ui::warn(&format!("{lost} is still part of what it keeps: {kept}"));
    }
    let approved = approve(ops, plan, &TerminalPrompter::new(ops, args.consent))?;
    print_outcome(&commit(ops, approved)?, args.format);
    DONE
}

pub(super) fn print_outcome(changed: &GrantsChanged, format: Format) {
    let name = &changed.addon;
    if format.json {
        ui::json(changed);
    } else if changed.differs {
        ui::say(&format!("Changed the grants of {name}. They hold from its next call."));
    } else {
        ui::say(&format!("{name} has that already."));
    }
}
