//! `stockade oracle new`, `test` and `review`

use std::path::Path;

use serde_json::json;
use stockade_ops::authoring::{self, CargoLock, CaseResult, Finding, OracleTest, Review, Tested};
use stockade_ops::{Ops, count};

use crate::args::Format;
use crate::args::oracle::Test;
use crate::failure::{DONE, Outcome, passed};
use crate::ui::{self, Cell, Stream, Table, Tone};

pub(super) fn new(ops: &Ops, name: &str) -> Outcome {
    authoring::new_oracle(ops, name)?;
    ui::say(&format!(
        "Wrote {name}/. Its question is in plugin.toml, and its code in src/main.rs."
    ));
    ui::hint(&format!(
        "run `stockade oracle test {name}`, then `stockade oracle run ./{name} FILE`"
    ));
    DONE
}

pub(super) fn test(ops: &Ops, Test { folder, binary, locked, rounds, format }: Test) -> Outcome {
    let cargo_lock = if locked { CargoLock::Frozen } else { CargoLock::MayChange };
    let test = OracleTest { folder, binary, cargo_lock, rounds };
    let Tested { name, cases } = authoring::test_oracle(ops, &test)?;
    let all_passed = cases.iter().all(|case| case.failure.is_none());
    if format.json {
        ui::json(&json!({ "ok": all_passed, "name": name, "cases": cases }));
    } else {
        let mut table = Table::default();
        for case in &cases {
            table.row(case_row(case));
        }
        table.print(Stream::Out);
    }
    passed(all_passed)
}

fn case_row(case: &CaseResult) -> [Cell; 3] {
    let file = case.file.as_str().into();
    let Some(failure) = &case.failure else {
        let answer = case.result.map_or("no answer".to_owned(), |answer| answer.to_string());
        let damaged = count(case.variants, "damaged file");
        return [
            Tone::Good.cell("ok"),
            file,
            format!("{answer}, and no crash on {damaged}").into(),
        ];
    };
    let detail = match &case.saved {
        Some(path) => format!("{failure}; it is saved as {}", path.display()),
        None => failure.to_string(),
    };
    [Tone::Bad.cell("FAILED"), file, detail.into()]
}

pub(super) fn review(ops: &Ops, folder: &Path, previous: Option<&Path>, format: Format) -> Outcome {
    let review = authoring::review_oracle(ops, folder, previous)?;
    if format.json {
        ui::json(&review);
    } else {
        print_review(&review);
    }
    passed(review.findings.is_empty())
}

fn print_review(review: &Review) {
    let findings = count(review.findings.len(), "finding");
    Stream::Out.heading(&format!("{} {}: {findings}", review.name, review.version));
    let mut table = Table::indented();
    for Finding { code, place, message } in &review.findings {
        table.row([Tone::Bad.cell(code), place.into(), message.into()]);
    }
    table.print(Stream::Out);
    match &review.compared_with {
        Some(version) => ui::say(&format!("  The version rule was checked against {version}.")),
        None => {
            ui::say(
                "  No earlier version was found for the version rule; --previous DIR names one.",
            );
        }
    }
    Stream::Out.heading("Left for a person");
    for item in &review.checklist {
        ui::say(&format!("  [ ] {item}"));
    }
}
