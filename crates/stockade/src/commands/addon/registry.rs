//! `stockade addon search`, `categories` and `registry`

use std::path::Path;

use serde_json::{Value, json};
use stockade_diagnostics::text;
use stockade_install::official;
use stockade_launch::UserContext;
use stockade_manifest::addon::Manifest;
use stockade_manifest::registry::{self, Registry, Shortfall};
use stockade_store::{Error, file};

use super::catalogue;
use crate::args::{self, Format};
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::installer::Installer;
use crate::ui::{self, Stream, Table, Tone};

pub(crate) fn in_force(user: &UserContext) -> Result<Registry, Error> {
    let (registry, warning) = user.store.registry(&user.store.rules()?)?;
    warning.inspect(|warning| ui::warn(warning));
    Ok(registry)
}

pub(super) fn search(user: &UserContext, query: &str, format: Format) -> Outcome {
    let registry = in_force(user)?;
    let found = registry.search(query);
    match found.is_empty() {
        _ if format.json => ui::json(&json!({ "addons": as_json(found) })),
        true => ui::say(&format!("No addon in the registry matches `{query}`.")),
        false => print_entries(found),
    }
    DONE
}

/// The registry matches one word against names, so the others are matched here.
pub(super) fn search_official(user: &UserContext, query: &[String], format: Format) -> Outcome {
    let installer = Installer::open(user, &Default::default())?;
    let words = Vec::from_iter(
        query.iter().flat_map(|word| word.split_whitespace()).map(str::to_lowercase),
    );
    let mut found =
        official::search(installer.context(), words.first().map_or("", String::as_str))?;
    installer.steps.finish();
    if found.len() >= official::MOST_RESULTS {
        ui::warn(&format!("only the first {} were read; give a longer word", found.len()));
    }
    let text_of =
        |entry: &official::Entry| format!("{} {}", entry.name, entry.description).to_lowercase();
    found.retain(|entry| words.iter().skip(1).all(|word| text_of(entry).contains(word)));
    let mut table = Table::with_header(&["NAME", "VERSION", "COMES AS", "DESCRIPTION"]);
    for entry in &found {
        let mark = if entry.status == "deprecated" { "(deprecated) " } else { "" };
        let (tone, note) = if entry.installable {
            (Tone::Plain, "")
        } else {
            (Tone::Quiet, " (cannot be installed)")
        };
        table.row([
            format!("mcp:{}", text::shorten(&entry.name, 200)).into(),
            text::shorten(&entry.version, 20).into(),
            tone.cell(format!("{}{note}", text::shorten(&entry.forms.join(", "), 30))),
            format!("{mark}{}", text::shorten(&entry.description, 70)).into(),
        ]);
    }
    match found.is_empty() {
        _ if format.json => ui::json(&json!({ "servers": found })),
        true => ui::say(&format!("No name in the MCP Registry matches `{}`.", query.join(" "))),
        false => table.print(Stream::Out),
    }
    DONE
}

pub(super) fn as_json<'a>(entries: impl IntoIterator<Item = &'a Manifest>) -> Value {
    let row = |Manifest { addon, mcp, capabilities, pricing, .. }: &Manifest| {
        let mut row = json!(addon);
        row["tier"] = addon.tier().into();
        row["installable"] = mcp.is_some().into();
        row["capabilities"] = json!(capabilities);
        row["pricing"] = json!(pricing);
        row
    };
    entries.into_iter().map(row).collect()
}

pub(super) fn print_entries<'a>(entries: impl IntoIterator<Item = &'a Manifest>) {
    let mut table = Table::with_header(&["NAME", "TIER", "DESCRIPTION"]);
    for Manifest { addon, mcp, .. } in entries {
        let tier = if addon.verified { Tone::Good } else { Tone::Plain }.cell(addon.tier());
        let mut about = text::shorten(&addon.description, 90).into_owned();
        if mcp.is_none() {
            about = format!(
                "(listed only) {} {}",
                text::shorten(&about, 50),
                text::shorten(&addon.homepage, 200)
            );
        }
        table.row([(&addon.name).into(), tier, about.into()]);
    }
    table.print(Stream::Out);
}

pub(super) fn categories(user: &UserContext, format: Format) -> Outcome {
    let registry = in_force(user)?;
    if format.json {
        ui::json(&json!({ "categories": registry.categories() }));
        return DONE;
    }
    let mut table = Table::with_header(&["CATEGORY", "ADDONS"]);
    registry
        .categories()
        .iter()
        .for_each(|(name, count)| table.row([name.into(), count.to_string().into()]));
    table.print(Stream::Out);
    DONE
}

pub(super) fn run(user: &UserContext, command: args::addon::Registry) -> Outcome {
    match command {
        args::addon::Registry::Validate { file, format } => validate(user, file.as_deref(), format),
        args::addon::Registry::Render { folder, from } => render(user, &folder, from.as_deref()),
    }
}

fn validate(user: &UserContext, path: Option<&Path>, format: Format) -> Outcome {
    let entries = match path {
        Some(path) => registry::read_entries(&file::read(path, file::LARGEST_BYTES)?)
            .map_err(Error::invalid(path))?,
        None => in_force(user)?.entries().cloned().map(Ok).collect(),
    };
    let unreadable = entries.iter().enumerate().filter_map(|(index, entry)| {
        let problem = entry.as_ref().err()?.in_file(path.unwrap_or(Path::new("")).display());
        Some(Shortfall { addon: format!("entry {}", index + 1), problem })
    });
    let shortfalls: Vec<_> =
        unreadable.chain(registry::validate_entries(entries.iter().flatten())).collect();
    if format.json {
        ui::json(
            &json!({ "ok": shortfalls.is_empty(), "entries": entries.len(), "problems": shortfalls }),
        );
        return passed(shortfalls.is_empty());
    }
    let mut table = Table::default();
    shortfalls
        .iter()
        .for_each(|Shortfall { addon, problem }| table.row([addon.into(), problem.into()]));
    table.print(Stream::Out);
    ui::say(&format!(
        "{} checked, {}.",
        ui::count(entries.len(), "addon"),
        ui::count(shortfalls.len(), "problem")
    ));
    passed(shortfalls.is_empty())
}

fn render(user: &UserContext, folder: &Path, from: Option<&Path>) -> Outcome {
    let registry = from.map_or_else(
        || Ok(in_force(user)?),
        |path| -> Result<_, Failure> {
            let mut registry = Registry::default();
            registry
                .overlay(&file::read(path, file::LARGEST_BYTES)?)
                .map_err(Error::invalid(path))?;
            Ok(registry)
        },
    )?;
    for (name, content) in catalogue::files(&registry) {
        file::write_public(&folder.join(name), content.as_bytes())?;
    }
    let page = folder.join("index.html");
    ui::say(&format!(
        "Wrote {}, with {}.",
        page.display(),
        ui::count(registry.entries().count(), "addon")
    ));
    DONE
}
