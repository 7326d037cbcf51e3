//! `stockade oracle list`, `info` and `search`

use serde_json::{Value, json};
use stockade_ops::Ops;
use stockade_ops::oracles::{self, Found, OracleInfo};

use crate::args::Format;
use crate::failure::{DONE, Outcome};
use crate::screens::{oracle_title, print_oracle};
use crate::ui::{self, Stream, Table, Tone};

pub(super) fn list(ops: &Ops, format: Format) -> Outcome {
    let all = oracles::list(ops)?;
    if format.json {
        ui::json(&json!({ "oracles": all.iter().map(OracleInfo::to_json).collect::<Value>() }));
        return DONE;
    }
    let mut table = Table::with_header(&["ORACLE", "VERSION", "QUESTION"]);
    for oracle in all {
        let title = oracle_title(&oracle.identity());
        table.row([title, oracle.manifest.version.into(), oracle.manifest.meaning.question.into()]);
    }
    table.print(Stream::Out);
    DONE
}

pub(super) fn info(ops: &Ops, typed: &str, format: Format) -> Outcome {
    let oracle = oracles::info(ops, typed)?;
    if format.json {
        ui::json(&oracle.to_json());
    } else {
        print_oracle(&oracle, Stream::Out);
    }
    DONE
}

pub(super) fn search(ops: &Ops, query: &str, format: Format) -> Outcome {
    let found = oracles::search(ops, query)?;
    if format.json {
        ui::json(&json!({ "oracles": found.iter().map(found_json).collect::<Value>() }));
    } else if found.is_empty() {
        ui::status("No oracle matches.");
    } else {
        let mut table = Table::with_header(&["ORACLE", "VERSION", "FROM", "INSTALLED"]);
        for Found { name, version, marketplace, installed_version } in found {
            let origin = match marketplace {
                Some(marketplace) => Tone::Warning.cell(format!("{marketplace} (unofficial)")),
                None => "bundled".into(),
            };
            let installed = installed_version.unwrap_or_default();
            table.row([name.into(), version.into(), origin, installed.into()]);
        }
        table.print(Stream::Out);
    }
    DONE
}

fn found_json(found: &Found) -> Value {
    json!({
        "name": found.name,
        "version": found.version,
        "marketplace": found.marketplace.as_deref().unwrap_or("official"),
        "official": found.marketplace.is_none(),
        "installed": found.installed_version,
    })
}
