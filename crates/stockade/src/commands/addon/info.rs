//! `stockade addon info`

use serde_json::json;
use stockade_install::{Candidate, Lock, Request, Source};
use stockade_launch::Host;
use stockade_mcp::tool::Tool;
use stockade_policy::manifest::Metadata;
use stockade_policy::risk;
use stockade_policy::server::Server;
use stockade_store::Rules;

use crate::args::Format;
use crate::consent::Disclosure;
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Stream};

pub(super) fn run(host: &Host, addon: &str, format: Format) -> Outcome {
    let rules = &host.store.rules()?;
    if let Some(entry) = rules.config.entry(addon) {
        let invalid = stockade_store::Error::invalid;
        let server = entry.server.clone().map_err(invalid(&host.store.config_file()))?;
        return installed(host, rules, &server, format);
    }
    let loaded = Source::parse(addon)?.load(host).map_err(|error| match error {
        stockade_install::Error::UnknownSource { closest: None, .. } => {
            Failure::from(stockade_install::Error::not_installed(addon, &rules.config))
        }
        other => other.into(),
    })?;
    loaded.warnings.iter().for_each(|warning| ui::warn(warning));
    let candidate = Candidate::draft(host, loaded, Request::default())?;
    let mut disclosure = Disclosure::of_candidate(host, rules, &candidate)?;
    let obstacle = candidate.check_installable(host).err();
    if format.json {
        let mut report = json!(disclosure);
        report["installed"] = false.into();
        report["installable"] = obstacle.is_none().into();
        ui::json(&report);
    } else {
        let status =
            obstacle.map_or("not installed".to_owned(), |why| stockade_policy::explain(&why));
        disclosure.facts.insert(0, ("status", status));
        disclosure.print(host, Stream::Out);
    }
    DONE
}

fn installed(host: &Host, rules: &Rules, server: &Server, format: Format) -> Outcome {
    let record =
        host.store.installed().ok().and_then(|mut installed| installed.addons.remove(&server.name));
    let about =
        Metadata { description: record.unwrap_or_default().description, ..Metadata::default() };
    let mut disclosure =
        Disclosure::of_entry(host, rules, server, about, risk::assess(&server.wiring))?;
    let tools: Option<Vec<_>> = host.store.recorded_tools(server)?.map(|definitions| {
        definitions.into_iter().filter_map(Tool::new).map(|tool| tool.name).collect()
    });
    let packages = Lock::of(host, server)?.map(|lock| lock.packages);
    let data = host.store.addon_home(&server.name);
    if format.json {
        let mut report = json!(disclosure);
        report["installed"] = true.into();
        report["tools"] = json!(tools);
        report["packages"] = json!(packages);
        report["data"] = data.to_string_lossy().into();
        ui::json(&report);
        return DONE;
    }
    let facts = &mut disclosure.facts;
    facts.push(("status", if server.enabled { "enabled" } else { "disabled" }.to_owned()));
    facts.extend(server.package.iter().map(|package| ("package", package.to_string())));
    facts.extend(packages.map(|packages| ("locked", ui::count(packages.len(), "package"))));
    facts.extend(
        tools.map(|tools| ("tools", stockade_policy::text::shorten(&tools.join(", "), 600).into())),
    );
    facts.push(("data", host.abbreviate(&data)));
    disclosure.print(host, Stream::Out);
    DONE
}
