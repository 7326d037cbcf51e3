//! `stockade try`

use stockade_install::Candidate;
use stockade_launch::UserContext;
use stockade_manifest::risk::Severity;
use stockade_permissions::{Capabilities, Network};

use super::{call, gateway};
use crate::args::Try;
use crate::canary;
use crate::consent::Disclosure;
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::installer::Installer;
use crate::ui::{self, Stream};

pub(super) fn run(Try { call, args, choice }: Try) -> Outcome {
    let user = &UserContext::detect()?;
    if choice.source.is_none() && choice.rest.is_empty() && call.is_none() {
        return demonstrate(user, choice.fetching.format.json);
    }
    let installer = &Installer::open(user, &choice.fetching)?;
    let mut candidate = choice.candidate(installer, &choice.source()?)?;
    candidate.check_installable(user)?;
    // Whatever `addons.sandbox` says, a trial is confined.
    candidate.server.capabilities.get_or_insert_with(Capabilities::whole_disk_readable);
    let disclosure = Disclosure::of_candidate(installer.context(), &candidate)?;
    disclosure.print(user, Stream::Err);
    let must_ask = asks_for_more(&candidate, &disclosure);
    let own_secrets = candidate.unstored_own_secrets(user)?;
    let vetted = candidate.vet(installer.context(), choice.fetching.force)?;
    if must_ask {
        installer.confirm(&format!("Run {} once with this access?", disclosure.about.name))?;
    }

    let mut with_secrets = user.clone();
    with_secrets.pending_secrets = super::secret::ask_for_own(&disclosure.about.name, own_secrets)?;
    let installer = &installer.on(&with_secrets);
    let staged = vetted.stage(installer.context())?;
    installer.steps.finish();
    let gateway = installer.gateway(&staged.server, &staged.provenance)?;
    if let Some(tool) = call {
        let prefix = format!("{}__", staged.server.name);
        let tool = tool.strip_prefix(&prefix).unwrap_or(&tool);
        return call::call(&gateway, tool, args.as_slice(), choice.fetching.format);
    }
    let listing = gateway.tools(None)?;
    if let Some(withheld) = listing.withheld.first() {
        return Err(Failure::plain(withheld.to_string()));
    }
    gateway::print_listing(&listing, choice.fetching.format);
    ui::hint(
        "nothing was installed. Call a tool with --call TOOL, or keep it with `stockade addon add`",
    );
    DONE
}

/// Grants that the user typed need no second word. A manifest's do, if they could do harm.
fn asks_for_more(candidate: &Candidate, disclosure: &Disclosure) -> bool {
    let reaches_out = |asked: &Capabilities| {
        let asked = asked.permissions();
        asked.network != Network::None
            || !asked.write.is_empty()
            || !asked.variables.names().is_empty()
    };
    let is_dangerous = disclosure.preview.findings.iter().any(|f| f.severity == Severity::Danger);
    !disclosure.preview.enforcement.sandboxed
        || !candidate.own_secrets.is_empty()
        || candidate.origin.has_author()
            && (is_dangerous || candidate.manifest.capabilities.as_ref().is_some_and(reaches_out))
}

fn demonstrate(user: &UserContext, json: bool) -> Outcome {
    let results = canary::run(user)?;
    if json {
        ui::json(&serde_json::json!({ "ok": results.all_held(), "attempts": results }));
        return passed(results.all_held());
    }
    ui::say(
        "A test server was granted one folder, and tried these on files and sockets made for it.\n",
    );
    results.print();
    if results.all_held() {
        ui::say("\nThe sandbox held. Next, a real server:");
        ui::say("  stockade try filesystem");
    } else {
        ui::error("not everything went as it should");
        ui::hint("`stockade doctor` shows what this machine can enforce");
    }
    passed(results.all_held())
}
