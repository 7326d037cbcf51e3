//! `stockade console budget`

use serde_json::json;
use stockade_ops::Ops;
use stockade_ops::console::{self, Budget, ResetBudget};

use crate::args::Format;
use crate::args::console::Budget as Args;
use crate::failure::{DONE, Outcome};
use crate::ui::{self, Stream, Table};

pub(super) fn run(ops: &Ops, Args { file, reset, consent, format }: Args) -> Outcome {
    let Some(file) = file else { return list(ops, format) };
    let mut budget = console::budget(ops, &file)?;
    if !format.json {
        print_budget(&budget);
    }
    if reset && budget.spent == 0 {
        ui::status("Nothing is spent, so there is nothing to reset.");
    } else if reset {
        ui::approve_and_commit(ops, ResetBudget(budget), consent)?;
        budget = console::budget(ops, &file)?;
        ui::status(&format!("Reset. {} answers are left.", budget.left));
    }
    if format.json {
        ui::json(&budget);
    }
    DONE
}

fn print_budget(budget: &Budget) {
    let Budget { file, sha256, spent, left, max_answers_per_file, answered } = budget;
    Stream::Out.heading(file.as_deref().unwrap_or("A file"));
    let mut table = Table::indented();
    table.field("content", [sha256.to_string()]);
    table.field("budget", [format!("{spent} spent, and {left} of {max_answers_per_file} left")]);
    table.field("answered", answered);
    table.print(Stream::Out);
}

fn list(ops: &Ops, format: Format) -> Outcome {
    let budgets = console::budgets(ops)?;
    if format.json {
        ui::json(&json!({ "budgets": budgets }));
    } else if budgets.is_empty() {
        ui::status("No file has been asked about from this account's console.");
    } else {
        let mut table = Table::with_header(&["FILE", "SPENT", "LEFT"]);
        for Budget { file, sha256, spent, left, .. } in budgets {
            let name = file.unwrap_or_else(|| sha256.to_string());
            table.row([name.into(), spent.to_string().into(), left.to_string().into()]);
        }
        table.print(Stream::Out);
    }
    DONE
}
