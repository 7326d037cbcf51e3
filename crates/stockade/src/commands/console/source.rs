//! `stockade console source …`

use std::path::Path;

use serde_json::json;
use stockade_ops::console::{self, AddSource, RemoveSource};
use stockade_ops::{Ops, commit_unasked};

use crate::args::console::Source;
use crate::args::{Consent, Format};
use crate::failure::{DONE, Outcome};
use crate::ui::{self, Stream, Table};

pub(super) fn run(ops: &Ops, command: Source) -> Outcome {
    match command {
        Source::Add { name, folder, production } => add(ops, &name, &folder, production),
        Source::List(format) => list(ops, format),
        Source::Remove { name, consent } => remove(ops, &name, consent),
    }
}

fn add(ops: &Ops, name: &str, folder: &Path, production: bool) -> Outcome {
    let source = commit_unasked(ops, AddSource::plan(ops, name, folder, production)?)?;
    ui::say(&format!("Locked {} as {name}.", ops.abbreviate(Path::new(&source.path))));
    ui::hint(&format!(
        "run `stockade console`, and elsewhere `stockade ask {name}/FILE pdf.truncated`"
    ));
    DONE
}

fn list(ops: &Ops, format: Format) -> Outcome {
    let sources = console::sources(ops)?;
    if format.json {
        ui::json(&json!({ "sources": sources }));
    } else if sources.is_empty() {
        ui::hint("there is none; add one with `stockade console source add NAME DIR`");
    } else {
        let mut table = Table::with_header(&["SOURCE", "FOLDER", ""]);
        for source in sources {
            let mark = if source.production { "production" } else { "" };
            table.row([source.name.into(), source.path.into(), mark.into()]);
        }
        table.print(Stream::Out);
    }
    DONE
}

fn remove(ops: &Ops, name: &str, consent: Consent) -> Outcome {
    ui::approve_and_commit(ops, RemoveSource::plan(ops, name)?, consent)?;
    ui::say(&format!("Removed {name}."));
    DONE
}
