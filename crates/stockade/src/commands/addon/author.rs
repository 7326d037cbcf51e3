//! `stockade addon init` and `audit`

use serde_json::json;
use stockade_manifest::risk::Verdict;
use stockade_manifest::transport::TransportKind;
use stockade_ops::Ops;
use stockade_ops::addons::{self, AuditReport};
use stockade_ops::authoring::{self, NewAddon};

use crate::args::addon::Named;
use crate::failure::{DONE, Outcome, passed};
use crate::screens::print_findings;
use crate::ui::{self, Stream, Table, Tone};

pub(super) fn init(ops: &Ops, name: Option<String>, http: bool, force: bool) -> Outcome {
    let transport = if http { TransportKind::Http } else { TransportKind::Stdio };
    let file_name = authoring::new_addon(ops, NewAddon { name, transport, force })?;
    ui::say(&format!("Wrote {file_name}."));
    ui::hint("fill it in, then run `stockade addon audit .` and `stockade try .`");
    DONE
}

pub(super) fn audit(ops: &Ops, Named { addon, format }: Named) -> Outcome {
    ui::catch_interrupts(&ops.interruption());
    let report = addons::audit(ops, &addon)?;
    if format.json {
        let mut json = json!(report.audit);
        json["name"] = report.name.into();
        ui::json(&json);
    } else {
        print_audit(&report);
    }
    passed(report.audit.verdict != Verdict::Fail)
}

fn print_audit(report: &AuditReport) {
    let audit = &report.audit;
    let verdict = match audit.verdict {
        Verdict::Pass => Tone::Good.cell("pass"),
        Verdict::Review => Tone::Warning.cell("review: installable, and for a person to look at"),
        Verdict::Fail => Tone::Bad.cell("fail: it may not be listed"),
    };
    let capabilities = if !report.declares_capabilities {
        "not declared"
    } else if audit.capability_coherent {
        "declared, and coherent with the wiring"
    } else {
        "under-declared"
    };
    let yes_or_no = |answer: bool| if answer { "yes" } else { "no" };

    Stream::Out.heading(&report.name);
    let mut table = Table::indented();
    table.field("verdict", [verdict]);
    table.field("capabilities", [capabilities]);
    table.field("sha256 pin", [yes_or_no(audit.binary_pinned)]);
    table.field("paid-eligible", [yes_or_no(audit.paid_eligible)]);
    if let Some(pricing) = &report.pricing {
        table.field("price", [pricing.to_string()]);
    }
    match audit.paid_listing_blockers.as_deref() {
        None => {}
        Some([]) => table.field("paid listing", [Tone::Good.cell("cleared")]),
        Some(blockers) => {
            let cells = blockers.iter().map(|reason| Tone::Bad.cell(format!("blocked: {reason}")));
            table.field("paid listing", cells);
        }
    }
    table.print(Stream::Out);
    print_findings(&audit.findings, Stream::Out);
}
