//! `stockade addon export`

use stockade_ops::addons::{self, LockWritten};
use stockade_ops::{Ops, count};
use stockade_types::AddonName;

use crate::args::addon::Export;
use crate::failure::{Outcome, passed};
use crate::ui;

pub(super) fn run(ops: &Ops, args: &Export) -> Outcome {
    if args.project {
        let written = addons::export_project(ops, &args.only)?;
        if args.format.json {
            ui::json(&written);
        } else {
            print_lock_written(ops, &written);
        }
        return passed(written.left_out.is_empty());
    }

    let export = addons::export(ops, &args.only)?;
    if let Some(path) = &args.file {
        export.write(path)?;
        let addons = count(export.addon_count(), "addon");
        ui::status(&format!("Wrote {addons} to {}.", path.display()));
    } else if args.format.json {
        ui::json(&export.to_json());
    } else {
        ui::say(export.to_toml().trim_end());
    }
    passed(export.is_whole())
}

fn print_lock_written(ops: &Ops, written: &LockWritten) {
    let LockWritten { path, added, changed, removed, .. } = written;
    let path = ops.abbreviate(path);
    if !written.is_new && added.is_empty() && changed.is_empty() && removed.is_empty() {
        return ui::say(&format!("{path} is up to date."));
    }
    ui::say(&format!("Wrote {path}."));
    if added.is_empty() && changed.is_empty() && written.unchanged.is_empty() {
        ui::warn(
            "no addon of yours went into it; `stockade addon list` shows where each is served",
        );
    }
    for (what, names) in [("added", added), ("changed", changed), ("removed", removed)] {
        let names: Vec<_> = names.iter().map(AddonName::as_str).collect();
        if !names.is_empty() {
            ui::say(&format!("  {what:8} {}", names.join(", ")));
        }
    }
    ui::hint("commit it. A colleague then runs `stockade addon apply` in their clone");
}
