//! The static catalogue page. Every entry is in its HTML, and a script only filters them.

use std::path::{Path, PathBuf};

use stockade_diagnostics::text;
use stockade_manifest::addon::{Manifest, Metadata};
use stockade_manifest::registry::{Registry, searchable_text};
use stockade_manifest::risk::{Audit, Severity};
use stockade_manifest::transport::Transport;
use stockade_permissions::{Exec, Network, Permissions, WHOLE_DISK};
use stockade_store::file;
use stockade_types::HttpUrl;

use crate::error::Error;

/// Writes the page, its style and its script in `folder`, and returns the page's path.
pub fn write_catalogue(registry: &Registry, folder: &Path) -> Result<PathBuf, Error> {
    file::write_public(&folder.join("catalogue.css"), include_bytes!("catalogue.css"))?;
    file::write_public(&folder.join("catalogue.js"), include_bytes!("catalogue.js"))?;
    let path = folder.join("index.html");
    file::write_public(&path, page(registry).as_bytes())?;
    Ok(path)
}

fn page(registry: &Registry) -> String {
    let mut options = String::new();
    for (name, count) in registry.categories() {
        options += &format!("<option value=\"{0}\">{0} ({count})</option>", escape(name));
    }
    let cards: String = registry.entries().map(card).collect();
    // Escaped text has no `<`, so it cannot hold a slot.
    include_str!("index.html")
        .replace("<!--categories-->", &options)
        .replace("<!--addons-->", &cards)
}

fn card(entry: &Manifest) -> String {
    let about = &entry.addon;
    let price = entry.pricing.as_ref().map(ToString::to_string).unwrap_or_default();
    let facts = [&about.version, &about.author, &about.license, &price];
    let facts: Vec<_> =
        facts.into_iter().filter(|fact| !fact.is_empty()).map(|fact| escape(fact)).collect();
    let categories: Vec<_> = about.categories.iter().map(|name| escape(name)).collect();
    let install = if entry.mcp.is_some() {
        format!("<code>stockade addon add {}</code>", about.name)
    } else {
        "<p class=\"facts\">Listed only: it has no server to install yet.</p>".to_owned()
    };
    format!(
        "<article data-text=\"{text}\" data-categories=\"{categories}\">\n\
         <header><h2>{title}</h2><span class=\"tier {tier}\">{tier}</span></header>\n\
         <p class=\"facts\">{facts}</p>\n<p>{description}</p>\n\
         <ul aria-label=\"Permissions\">{badges}</ul>\n{install}\n</article>\n",
        text = escape(&searchable_text(entry)),
        categories = categories.join("\t"),
        title = title(about),
        tier = about.tier(),
        facts = facts.join(" · "),
        description = escape(&about.description),
        badges = badges(entry).concat(),
    )
}

/// The title is a link only if the homepage is a web address.
fn title(about: &Metadata) -> String {
    let title = escape(about.title());
    if about.homepage.parse::<HttpUrl>().is_err() {
        return title;
    }
    format!("<a href=\"{}\" rel=\"noopener noreferrer\">{title}</a>", escape(&about.homepage))
}

fn badges(entry: &Manifest) -> Vec<String> {
    let mut badges = match (&entry.mcp, &entry.capabilities) {
        (None, _) => return Vec::new(),
        (Some(Transport::Http(_)), _) => vec![open("Remote server")],
        (Some(_), None) => vec![danger("Not sandboxed")],
        (Some(_), Some(capabilities)) => permission_badges(&capabilities.permissions()),
    };
    for finding in Audit::of(entry).findings {
        if finding.severity == Severity::Danger {
            badges.push(danger(finding.code.label()));
        }
    }
    badges
}

fn permission_badges(permissions: &Permissions) -> Vec<String> {
    let mut badges = match &permissions.network {
        Network::Any => vec![open("Full network")],
        network if network.is_closed() => vec![closed("No network")],
        network => network.hosts().iter().map(|host| open(&format!("Reaches {host}"))).collect(),
    };
    badges.extend(permissions.sockets.iter().map(|path| open(&format!("Connects to {path}"))));
    badges.extend(permissions.listen.iter().map(|port| open(&format!("Listens on {port}"))));
    for (verb, paths) in [("Reads", &permissions.read), ("Writes", &permissions.write)] {
        for path in paths {
            let path = if path == WHOLE_DISK { "the whole disk" } else { path };
            badges.push(open(&format!("{verb} {path}")));
        }
    }
    if permissions.read.is_empty() && permissions.write.is_empty() {
        badges.push(closed("None of your files"));
    }
    if !permissions.protect.is_empty() {
        badges.push(closed(&format!("Protects {}", permissions.protect.join(", "))));
    }
    if let Some(size) = permissions.total_memory {
        badges.push(closed(&format!("At most {size} of memory")));
    }
    if let Some(count) = permissions.processes {
        badges.push(closed(&format!("At most {count} processes")));
    }
    badges.extend(permissions.variables.names().iter().map(|name| open(&format!("Gets {name}"))));
    match &permissions.exec {
        Exec::None => {}
        Exec::Full => badges.push(open("Starts any program")),
        Exec::Only(programs) => {
            badges.extend(programs.iter().map(|program| open(&format!("Starts {program}"))));
        }
    }
    badges
}

fn closed(text: &str) -> String {
    badge("closed", text)
}

fn open(text: &str) -> String {
    badge("open", text)
}

fn danger(text: &str) -> String {
    badge("danger", text)
}

fn badge(class: &str, text: &str) -> String {
    format!("<li class=\"{class}\">{}</li>", escape(text))
}

/// Makes text safe in an element and in a quoted attribute.
fn escape(raw: &str) -> String {
    text::one_line(raw)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}
