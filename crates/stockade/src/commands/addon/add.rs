//! `stockade addon add`

use serde_json::json;
use stockade_ops::addons::{InstallReview, Installed, Verify};
use stockade_ops::{Ops, approve, commit};

use crate::args::addon::Add;
use crate::commands::flags;
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Stream, TerminalPrompter};
use crate::{input, screens};

pub(super) fn run(ops: &Ops, Add { choice, no_verify }: Add) -> Outcome {
    let source = flags::source(&choice)?;
    if choice.source.is_none() && choice.name.is_none() {
        return Err(Failure::usage("a local program needs a name", "add --name NAME before `--`"));
    }
    ui::catch_interrupts(&ops.interruption());
    let review = InstallReview::of(flags::draft(ops, &choice, source)?)?;
    screens::print_disclosure(ops, review.disclosure(), Stream::Err);
    let plan = review.plan(if no_verify { Verify::Skip } else { Verify::ByStarting })?;

    let own_secrets = plan.missing_secrets().to_vec();
    let server = plan.disclosure().server.clone();
    let approved = approve(ops, plan, &TerminalPrompter::new(ops, choice.fetching.consent))?;
    input::ask_for_and_store(ops, &own_secrets)?;
    if !no_verify {
        input::store_missing_secrets(ops, &server)?;
    }
    let installed = commit(ops, approved)?;

    screens::warn_after_install(&installed);
    if choice.fetching.format.json {
        let Installed { name, version, package, tools, .. } = installed;
        ui::json(&json!({ "name": name, "version": version, "package": package, "tools": tools }));
    } else {
        screens::announce_install(&installed);
        ui::hint(
            "`stockade tools` lists the tools, and `stockade connect CLIENT` gives them to an MCP client",
        );
    }
    DONE
}
