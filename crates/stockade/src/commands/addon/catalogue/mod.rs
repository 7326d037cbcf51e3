//! The static catalogue page. Every entry is in its HTML, and a script only filters them.

use stockade_diagnostics::text;
use stockade_manifest::addon::Manifest;
use stockade_manifest::registry::{Registry, searchable_text};
use stockade_manifest::risk::{Audit, Severity};
use stockade_manifest::transport::Transport;
use stockade_permissions::{Exec, Network, Permissions, WHOLE_DISK};
use stockade_types::HttpUrl;

pub(super) fn files(registry: &Registry) -> [(&'static str, String); 3] {
    let option = |(name, count): (&&str, &usize)| {
        format!("<option value=\"{0}\">{0} ({count})</option>", html(name))
    };
    let options: String = registry.categories().iter().map(option).collect();
    let cards: String = registry.entries().map(card).collect();
    // Escaped text has no `<`, so it cannot hold a slot.
    let page = include_str!("index.html")
        .replace("<!--categories-->", &options)
        .replace("<!--addons-->", &cards);
    [
        ("catalogue.css", include_str!("catalogue.css").to_owned()),
        ("catalogue.js", include_str!("catalogue.js").to_owned()),
        ("index.html", page),
    ]
}

fn card(entry: &Manifest) -> String {
    let about = &entry.addon;
    let title = match about.homepage.parse::<HttpUrl>() {
        Ok(_) => format!(
            "<a href=\"{}\" rel=\"noopener noreferrer\">{}</a>",
            html(&about.homepage),
            html(about.title())
        ),
        Err(_) => html(about.title()),
    };
    let price = entry.pricing.as_ref().map(ToString::to_string).unwrap_or_default();
    let facts = [&about.version, &about.author, &about.license, &price]
        .into_iter()
        .filter(|fact| !fact.is_empty());
    let item =
        |(class, text): &(&str, String)| format!("<li class=\"{class}\">{}</li>", html(text));
    let install = match entry.mcp.is_some() {
        true => format!("<code>stockade addon add {}</code>", about.name),
        false => "<p class=\"facts\">Listed only: it has no server to install yet.</p>".to_owned(),
    };
    format!(
        "<article data-text=\"{text}\" data-categories=\"{categories}\">\n\
         <header><h2>{title}</h2><span class=\"tier {tier}\">{tier}</span></header>\n\
         <p class=\"facts\">{facts}</p>\n<p>{description}</p>\n\
         <ul aria-label=\"Permissions\">{permissions}</ul>\n{install}\n</article>\n",
        text = html(&searchable_text(entry)),
        categories = about.categories.iter().map(|name| html(name)).collect::<Vec<_>>().join("\t"),
        tier = about.tier(),
        facts = facts.map(|fact| html(fact)).collect::<Vec<_>>().join(" · "),
        description = html(&about.description),
        permissions = permissions(entry).iter().map(item).collect::<String>(),
    )
}

/// Each with its style: `closed`, `open` or `danger`.
fn permissions(entry: &Manifest) -> Vec<(&'static str, String)> {
    let mut all = match (&entry.capabilities, &entry.mcp) {
        (_, None) => return Vec::new(),
        (_, Some(Transport::Http(_))) => vec![("open", "Remote server".to_owned())],
        (None, _) => vec![("danger", "Not sandboxed".to_owned())],
        (Some(capabilities), _) => grants(&capabilities.permissions()),
    };
    let dangers = Audit::of(entry)
        .findings
        .into_iter()
        .filter(|finding| finding.severity == Severity::Danger);
    all.extend(dangers.map(|finding| ("danger", finding.code.label().to_owned())));
    all
}

fn grants(permissions: &Permissions) -> Vec<(&'static str, String)> {
    let mut all = match &permissions.network {
        Network::Any => vec![("open", "Full network".to_owned())],
        closed if closed.is_closed() => vec![("closed", "No network".to_owned())],
        named => named.hosts().iter().map(|host| ("open", format!("Reaches {host}"))).collect(),
    };
    let before_paths = all.len();
    for (verb, paths) in [("Reads", &permissions.read), ("Writes", &permissions.write)] {
        let shown =
            paths.iter().map(|path| if path == WHOLE_DISK { "the whole disk" } else { path });
        all.extend(shown.map(|path| ("open", format!("{verb} {path}"))));
    }
    if all.len() == before_paths {
        all.push(("closed", "None of your files".to_owned()));
    }
    all.extend(permissions.variables.names().iter().map(|name| ("open", format!("Gets {name}"))));
    match &permissions.exec {
        Exec::None => {}
        Exec::Full => all.push(("open", "Starts any program".to_owned())),
        Exec::Only(programs) => {
            all.extend(programs.iter().map(|program| ("open", format!("Starts {program}"))))
        }
    }
    all
}

/// Safe in an element and in a quoted attribute.
fn html(raw: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    entities.iter().fold(text::one_line(raw).into_owned(), |text, (special, entity)| {
        text.replace(*special, entity)
    })
}
