//! The static catalogue page. Every entry is in its HTML, and a script only filters them.

use stockade_policy::capabilities::{Capabilities, Exec, WHOLE_DISK};
use stockade_policy::manifest::Manifest;
use stockade_policy::registry::{Registry, searchable_text};
use stockade_policy::risk::{Audit, Severity};
use stockade_policy::text;
use stockade_policy::wiring::{Transport, check_url};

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
    let title = match check_url(&about.homepage) {
        Ok(()) => format!(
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
    let install = match entry.mcp.is_runnable() {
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
    let mut all = match (&entry.capabilities, entry.mcp.transport) {
        _ if !entry.mcp.is_runnable() => return Vec::new(),
        (_, Transport::Http) => vec![("open", "Remote server".to_owned())],
        (None, _) => vec![("danger", "Not sandboxed".to_owned())],
        (Some(capabilities), _) => grants(capabilities),
    };
    let dangers = Audit::of(entry)
        .findings
        .into_iter()
        .filter(|finding| finding.severity == Severity::Danger);
    all.extend(dangers.map(|finding| ("danger", finding.code.label().to_owned())));
    all
}

fn grants(capabilities: &Capabilities) -> Vec<(&'static str, String)> {
    let mut all = match capabilities.host_limit() {
        None => vec![("open", "Full network".to_owned())],
        Some([]) => vec![("closed", "No network".to_owned())],
        Some(hosts) => hosts.iter().map(|host| ("open", format!("Reaches {host}"))).collect(),
    };
    let before_paths = all.len();
    for (verb, paths) in [("Reads", capabilities.readable()), ("Writes", capabilities.writable())] {
        let shown =
            paths.into_iter().map(|path| if path == WHOLE_DISK { "the whole disk" } else { path });
        all.extend(shown.map(|path| ("open", format!("{verb} {path}"))));
    }
    if all.len() == before_paths {
        all.push(("closed", "None of your files".to_owned()));
    }
    all.extend(capabilities.env.iter().map(|name| ("open", format!("Gets {name}"))));
    match &capabilities.exec {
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
