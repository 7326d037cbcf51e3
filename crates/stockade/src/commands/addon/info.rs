//! `stockade addon info`

use serde_json::json;
use stockade_install::{Candidate, Lock, Request, Source};
use stockade_launch::{Launch, UserContext};
use stockade_manifest::addon::Metadata;
use stockade_manifest::risk;
use stockade_mcp::tool::Tool;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::Receipt;

use super::{installed_entry, load_offline};
use crate::args::Format;
use crate::consent::Disclosure;
use crate::failure::{DONE, Failure, Outcome};
use crate::installer::Installer;
use crate::ui::{self, Stream};

pub(super) fn run(user: &UserContext, addon: &str, format: Format) -> Outcome {
    let installer = &Installer::open(user, &Default::default())?;
    let rules = &installer.rules;
    if rules.config.entry(addon).is_some() {
        return installed(user, rules, &installed_entry(user, &rules.config, addon)?, format);
    }
    let loaded = load_offline(installer, &Source::parse(addon)?).map_err(|failure| {
        match stockade_install::Error::not_installed(addon, &rules.config) {
            nearly @ stockade_install::Error::NotInstalled { closest: Some(_), .. } => {
                Failure::from(nearly)
            }
            _ => failure,
        }
    })?;
    let candidate =
        Candidate::draft(user, loaded, Request::default()).map_err(|error| match error {
            stockade_install::Error::MissingInput(_) => Failure::new(
                error.to_string(),
                "`stockade addon add` asks for it, and shows all before installing",
            ),
            other => other.into(),
        })?;
    let mut disclosure = Disclosure::of_candidate(installer.context(), &candidate)?;
    let obstacle = candidate.vet(installer.context(), false).err();
    if format.json {
        let mut report = json!(disclosure);
        report["installed"] = false.into();
        report["installable"] = obstacle.is_none().into();
        ui::json(&report);
    } else {
        let status =
            obstacle.map_or("not installed".to_owned(), |why| stockade_diagnostics::explain(&why));
        disclosure.facts.insert(0, ("status", status));
        disclosure.print(user, Stream::Out);
    }
    DONE
}

fn installed(user: &UserContext, rules: &Rules, server: &ServerEntry, format: Format) -> Outcome {
    let Receipt { about, pricing, provenance, .. } =
        user.store.nearest_receipt(server)?.unwrap_or_default();
    let launch = Launch::addon(user, rules, server);
    let mut preview = launch.preview()?;
    preview.findings.extend(risk::assess(&server.transport));
    risk::sort(&mut preview.findings);
    let mut disclosure = Disclosure::new(
        server,
        Metadata { verified: provenance.verified, ..about },
        pricing,
        preview,
    );
    let refusal = launch.admit().err().map(|why| stockade_diagnostics::explain(&why));
    let tools: Option<Vec<_>> = user
        .store
        .approved_offer(server)?
        .map(|offer| offer.tools.into_iter().filter_map(Tool::new).map(|tool| tool.name).collect());
    let packages = Lock::of(user, server)?.map(|lock| lock.packages);
    let data = user.store.addon_home(&server.name);
    if format.json {
        let mut report = json!(disclosure);
        report["installed"] = true.into();
        report["withheld"] = json!(refusal);
        report["tools"] = json!(tools);
        report["packages"] = json!(packages);
        report["data"] = data.to_string_lossy().into();
        ui::json(&report);
        return DONE;
    }
    let facts = &mut disclosure.facts;
    facts.push((
        "status",
        refusal.unwrap_or_else(|| if server.enabled { "enabled" } else { "disabled" }.to_owned()),
    ));
    facts.extend(
        server
            .source
            .iter()
            .filter(|_| provenance.listed_as.is_some())
            .map(|source| ("source", source.clone())),
    );
    facts.extend(server.package.iter().map(|package| ("package", package.to_string())));
    facts.extend(packages.map(|packages| ("locked", ui::count(packages.len(), "package"))));
    facts.extend(tools.map(|tools| {
        ("tools", stockade_diagnostics::text::shorten(&tools.join(", "), 600).into())
    }));
    facts.push(("data", user.abbreviate(&data)));
    disclosure.print(user, Stream::Out);
    DONE
}
