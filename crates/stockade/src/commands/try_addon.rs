//! `stockade try`

use stockade_install::{Candidate, Context};
use stockade_launch::Host;
use stockade_policy::capabilities::{Capabilities, Network};
use stockade_policy::risk::Severity;

use super::{call, gateway};
use crate::args::Try;
use crate::canary;
use crate::consent::Disclosure;
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::trial::{Trial, catch_interrupts};
use crate::ui::{self, Steps, Stream};

pub(super) fn run(Try { call, args, choice }: Try) -> Outcome {
    let host = &Host::detect()?;
    if choice.source.is_none() && choice.rest.is_empty() && call.is_none() {
        return demonstrate(host, choice.format.json);
    }
    let rules = &host.store.rules()?;
    let mut candidate = choice.candidate(host, rules, &choice.source()?)?;
    // Whatever `addons.sandbox` says, a trial is confined.
    candidate.server.capabilities.get_or_insert_default();
    let disclosure = Disclosure::of_candidate(host, rules, &candidate)?;
    disclosure.print(host, Stream::Err);
    if asks_for_more(&candidate, &disclosure) {
        ui::confirm(
            &format!("Run {} once with this access?", candidate.server.name),
            choice.consent,
        )?;
    }

    let (steps, interrupted) = (Steps::default(), &catch_interrupts());
    let allow_scripts = choice.allow_scripts;
    let staged =
        candidate.stage(Context { host, rules, progress: &steps, interrupted, allow_scripts })?;
    steps.finish();
    let gateway = Trial { host, rules, interrupted }.gateway(&staged.server)?;
    if let Some(tool) = call {
        let prefix = format!("{}__", staged.server.name);
        let tool = tool.strip_prefix(&prefix).unwrap_or(&tool);
        return call::call(&gateway, tool, args.as_slice(), choice.format);
    }
    let listing = gateway.tools(None)?;
    if let Some(withheld) = listing.withheld.first() {
        return Err(Failure::plain(withheld.to_string()));
    }
    gateway::print_listing(&listing, choice.format);
    ui::hint(
        "nothing was installed. Call a tool with --call TOOL, or keep it with `stockade addon add`",
    );
    DONE
}

/// Grants that the user typed need no second word. A manifest's do, if they could do harm.
fn asks_for_more(candidate: &Candidate, disclosure: &Disclosure) -> bool {
    let reaches_out = |asked: &Capabilities| {
        asked.network == Network::Full || !asked.writable().is_empty() || !asked.env.is_empty()
    };
    let is_dangerous = disclosure.preview.findings.iter().any(|f| f.severity == Severity::Danger);
    !disclosure.preview.enforcement.sandboxed
        || candidate.origin.has_author()
            && (is_dangerous || candidate.manifest.capabilities.as_ref().is_some_and(reaches_out))
}

fn demonstrate(host: &Host, json: bool) -> Outcome {
    let results = canary::run(host)?;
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
        ui::say("  stockade try npm:@modelcontextprotocol/server-filesystem --allow-read . -- .");
    } else {
        ui::error("not everything went as it should");
        ui::hint("`stockade doctor` shows what this machine can enforce");
    }
    passed(results.all_held())
}
