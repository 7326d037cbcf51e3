//! An oracle's question, and where the oracle comes from.

use stockade_ops::console::protocol::Identity;
use stockade_ops::oracles::{OracleInfo, Origin};

use super::enforcement::print_report;
use crate::ui::{Cell, Stream, Table, Tone};

pub(crate) fn oracle_title(identity: &Identity) -> Cell {
    let Identity { oracle, marketplace, official, .. } = identity;
    if *official {
        oracle.into()
    } else {
        Tone::Warning.cell(format!("{marketplace}/{oracle} (unofficial)"))
    }
}

pub(crate) fn print_oracle(oracle: &OracleInfo, stream: Stream) {
    let OracleInfo { manifest, origin, enforcement } = oracle;
    let meaning = &manifest.meaning;
    let origin = match origin {
        Origin::Bundled => "Stockade itself".into(),
        Origin::Folder => Tone::Warning.cell("a folder: unofficial and unsigned"),
        Origin::Marketplace(name) => {
            Tone::Warning.cell(format!("the marketplace {name}: unofficial"))
        }
    };
    let inputs =
        meaning.inputs.iter().map(|input| format!("{} ({})", input.name, input.describe()));

    stream.heading(&format!("{} {}", manifest.name, manifest.version));
    let mut table = Table::indented();
    table.field("from", [origin]);
    table.field("question", [&meaning.question]);
    table.field("1 means", [&meaning.one]);
    table.field("0 means", [&meaning.zero]);
    table.field("inputs", inputs);
    if meaning.detail {
        table.field("detail", ["it may say more, to the human alone"]);
    }
    table.field("accepts", &manifest.accepts);
    table.print(stream);
    print_report(enforcement, stream);
}
