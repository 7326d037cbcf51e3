//! `stockade oracle list` and `info`

use serde_json::{Value, json};
use stockade_console::protocol::Identity;
use stockade_diagnostics::explain;
use stockade_launch::UserContext;
use stockade_launch::oracle::{Origin, enforcement, read_manifest};
use stockade_manifest::oracle::OracleManifest;

use crate::args::Format;
use crate::consent::print_report;
use crate::failure::{DONE, Outcome};
use crate::locked;
use crate::ui::{self, Cell, Stream, Table, Tone};

pub(in crate::commands) fn title(identity: &Identity) -> Cell {
    let Identity { oracle, marketplace, official, .. } = identity;
    if *official {
        oracle.into()
    } else {
        Tone::Warning.cell(format!("{marketplace}/{oracle} (unofficial)"))
    }
}

pub(super) fn list(user: &UserContext, format: Format) -> Outcome {
    let (rules, catalog) = (user.store.rules()?, locked::catalog(user));
    let all = catalog.list()?;
    for installed in user.store.installed_oracles()? {
        catalog.load(&installed).err().inspect(|error| ui::warn(&explain(error)));
    }
    crate::commands::marketplace::warn_of_stale(user, &rules);
    for (manifest, origin) in &all {
        if let Err(refusal) = rules.check_oracle(manifest, origin.is_official()) {
            ui::warn(&format!("`{}` does not run: {}", manifest.name, explain(&refusal)));
        }
    }
    if format.json {
        let oracles: Value =
            all.iter().map(|(manifest, origin)| locked::report(user, manifest, origin)).collect();
        ui::json(&json!({ "oracles": oracles }));
        return DONE;
    }
    let mut table = Table::with_header(&["ORACLE", "VERSION", "QUESTION"]);
    for (manifest, origin) in &all {
        table.row([
            title(&Identity::of(manifest, origin)),
            (&manifest.version).into(),
            (&manifest.meaning.question).into(),
        ]);
    }
    table.print(Stream::Out);
    DONE
}

pub(super) fn info(user: &UserContext, typed: &str, format: Format) -> Outcome {
    let (manifest, origin) = match super::folder(user, typed) {
        Some(folder) => (read_manifest(&folder)?.0, Origin::Folder),
        None => locked::catalog(user).get(typed).map(|oracle| (oracle.manifest, oracle.origin))?,
    };
    if format.json {
        ui::json(&locked::report(user, &manifest, &origin));
    } else {
        screen(user, &manifest, &origin, Stream::Out);
    }
    DONE
}

pub(super) fn screen(
    user: &UserContext,
    manifest: &OracleManifest,
    origin: &Origin,
    stream: Stream,
) {
    let (meaning, mut table) = (&manifest.meaning, Table::indented());
    stream.heading(&format!("{} {}", manifest.name, manifest.version));
    table.field(
        "from",
        [match origin {
            Origin::Bundled => "Stockade itself".into(),
            Origin::Folder => Tone::Warning.cell("a folder: unofficial and unsigned"),
            Origin::Marketplace(name) => {
                Tone::Warning.cell(format!("the marketplace {name}: unofficial"))
            }
        }],
    );
    table.field("question", [&meaning.question]);
    table.field("1 means", [&meaning.one]);
    table.field("0 means", [&meaning.zero]);
    table.field(
        "inputs",
        meaning.inputs.iter().map(|input| format!("{} ({})", input.name, input.describe())),
    );
    table.field("detail", meaning.detail.then_some("it may say more, to the human alone"));
    table.field("accepts", &manifest.accepts);
    table.print(stream);
    print_report(&enforcement(user, manifest), stream);
}
