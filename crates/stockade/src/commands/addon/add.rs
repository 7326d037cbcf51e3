//! `stockade addon add`

use serde_json::json;
use stockade_install::Context;
use stockade_launch::Host;

use crate::args::Add;
use crate::consent::Disclosure;
use crate::failure::{DONE, Failure, Outcome};
use crate::trial::{Trial, catch_interrupts};
use crate::ui::{self, Steps, Stream};

pub(super) fn run(host: &Host, Add { choice, no_verify }: Add) -> Outcome {
    let source = choice.source()?;
    if choice.source.is_none() && choice.name.is_none() {
        return Err(Failure::usage("a local program needs a name", "add --name NAME before `--`"));
    }
    let rules = &host.store.rules()?;
    // A record that cannot be saved should not be found out after a download.
    host.store.installed()?;
    let candidate = choice.candidate(host, rules, &source)?;
    let name = candidate.server.name.clone();

    let mut disclosure = Disclosure::of_candidate(host, rules, &candidate)?;
    if candidate.download.is_some() {
        let scripts =
            if choice.allow_scripts { "run, confined, with network" } else { "do not run" };
        disclosure.facts.push(("scripts", scripts.to_owned()));
    }
    if rules.config.entry(&name).is_some() {
        disclosure
            .facts
            .push(("replaces", format!("the installed {name}, and takes over its data")));
    } else if host.store.addon_home(&name).exists() {
        disclosure.facts.push(("data", format!("takes over what an earlier {name} left")));
    }
    disclosure.print(host, Stream::Err);
    ui::confirm(&format!("Install {name}?"), choice.consent)?;

    let (steps, interrupted) = (Steps::default(), &catch_interrupts());
    let context =
        Context { host, rules, progress: &steps, interrupted, allow_scripts: choice.allow_scripts };
    let mut staged = candidate.stage(context)?;
    if !no_verify {
        staged.try_out(context, &Trial { host, rules, interrupted })?;
    }
    let tools = staged.tools.as_ref().map(Vec::len);
    let server = staged.commit(context)?;
    steps.finish();

    if choice.format.json {
        ui::json(
            &json!({ "name": name, "version": server.version, "package": server.package, "tools": tools }),
        );
        return DONE;
    }
    let title = [name, server.version].join(" ");
    let tools =
        tools.map(|tools| format!(" with {}", ui::count(tools, "tool"))).unwrap_or_default();
    ui::say(&format!("Installed {}{tools}.", title.trim()));
    ui::hint("`stockade tools` lists the tools, and `stockade serve` serves them to an MCP client");
    DONE
}
