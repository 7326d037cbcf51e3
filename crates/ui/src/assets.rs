//! The page's files, which are built into the binary.

/// Each of these gets the one HTML file, whose script shows the view that the path names.
const VIEWS: [&str; 7] =
    ["/", "/overview", "/timeline", "/addons", "/denials", "/flows", "/waiting"];

pub(crate) struct Asset {
    pub(crate) content_type: &'static str,
    pub(crate) text: &'static str,
}

pub(crate) fn find(path: &str) -> Option<Asset> {
    let name = if VIEWS.contains(&path) { "index.html" } else { path.strip_prefix('/')? };
    let content_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => return None,
    };
    Some(Asset { content_type, text: text_of(name)? })
}

/// A `match` and not a table, whose addresses the loader would fill in at every command's start.
macro_rules! page_files {
    ($wanted:expr, $($name:literal),* $(,)?) => {
        match $wanted {
            $($name => Some(include_str!(concat!("page/", $name))),)*
            _ => None,
        }
    };
}

fn text_of(name: &str) -> Option<&'static str> {
    page_files!(
        name,
        "index.html",
        "charts/bars.js",
        "charts/calls.js",
        "charts/lanes.js",
        "charts/scale.js",
        "dom.js",
        "feeds.js",
        "format.js",
        "icons.js",
        "indented.js",
        "logo.svg",
        "main.js",
        "parts.js",
        "state.js",
        "styles/charts.css",
        "styles/layout.css",
        "styles/parts.css",
        "styles/theme.css",
        "styles/views.css",
        "theme.js",
        "token.js",
        "views/addon.js",
        "views/addons.js",
        "views/attention.js",
        "views/denials.js",
        "views/door.js",
        "views/events.js",
        "views/flows.js",
        "views/frame.js",
        "views/overview.js",
        "views/reach.js",
        "views/running.js",
        "views/timeline.js",
        "views/waiting.js",
    )
}
