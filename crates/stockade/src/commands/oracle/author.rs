//! `stockade oracle new`, `test` and `review`

use std::path::Path;

use serde_json::json;
use stockade_install::authoring::{self, Exercised, Finding};
use stockade_launch::UserContext;
use stockade_launch::oracle::{Oracle, read_manifest};

use crate::args::Format;
use crate::args::oracle::Test;
use crate::failure::{DONE, Outcome, passed};
use crate::locked;
use crate::ui::{self, Stream, Table, Tone};

pub(super) fn new(user: &UserContext, name: &str) -> Outcome {
    let oracle_name = name.parse()?;
    if locked::catalog(user).is_bundled(name) {
        return Err(stockade_launch::Error::OracleNameTaken(oracle_name).into());
    }
    authoring::new_oracle(Path::new(name), name)?;
    ui::say(&format!(
        "Wrote {name}/. Its question is in plugin.toml, and its code in src/main.rs."
    ));
    ui::hint(&format!(
        "run `stockade oracle test {name}`, then `stockade oracle run ./{name} FILE`"
    ));
    DONE
}

pub(super) fn test(
    user: &UserContext,
    Test { folder, binary, locked, rounds, format }: &Test,
) -> Outcome {
    let rules = &user.store.rules()?;
    read_manifest(folder)?;
    let oracle = match binary {
        Some(binary) => Oracle::with_binary(folder, binary)?,
        None => authoring::build(folder, *locked).map(|()| Oracle::read(folder))??,
    };
    let cases = authoring::exercise((user, rules), &oracle, folder, *rounds)?;
    let all_passed = cases.iter().all(|case| case.failure.is_none());
    if format.json {
        ui::json(&json!({ "ok": all_passed, "name": oracle.manifest.name, "cases": cases }));
        return passed(all_passed);
    }
    let mut table = Table::default();
    for Exercised { file, result, variants, failure, saved, .. } in &cases {
        let answer = result.map_or("no answer".to_owned(), |answer| answer.to_string());
        let saved = saved
            .as_ref()
            .map(|path| format!("; it is saved as {}", path.display()))
            .unwrap_or_default();
        table.row(match failure {
            None => [
                Tone::Good.cell("ok"),
                file.into(),
                format!("{answer}, and no crash on {}", ui::count(*variants, "damaged file"))
                    .into(),
            ],
            Some(why) => [Tone::Bad.cell("FAILED"), file.into(), format!("{why}{saved}").into()],
        });
    }
    table.print(Stream::Out);
    passed(all_passed)
}

pub(super) fn review(
    user: &UserContext,
    folder: &Path,
    previous: Option<&Path>,
    format: Format,
) -> Outcome {
    let previous = previous.map(read_manifest).transpose()?.map(|(manifest, _)| manifest);
    let review = authoring::review(&locked::catalog(user), folder, previous)?;
    if format.json {
        ui::json(&review);
        return passed(review.findings.is_empty());
    }
    let mut table = Table::indented();
    Stream::Out.heading(&format!(
        "{} {}: {}",
        review.name,
        review.version,
        ui::count(review.findings.len(), "finding")
    ));
    for Finding { code, place, message } in &review.findings {
        table.row([Tone::Bad.cell(code), place.into(), message.into()]);
    }
    table.print(Stream::Out);
    ui::say(&match &review.compared_with {
        Some(version) => format!("  The version rule was checked against {version}."),
        None => "  No earlier version was found for the version rule; --previous DIR names one."
            .to_owned(),
    });
    Stream::Out.heading("Left for a person");
    review.checklist.iter().for_each(|item| ui::say(&format!("  [ ] {item}")));
    passed(review.findings.is_empty())
}
