//! Which kind of extension a manifest is for. Plugins and oracles share the name `plugin.toml`.

use stockade_document::{Problem, Table};

/// Makes the problem for a manifest that was given to the command for another kind of extension.
/// Returns `None` if the manifest is of no known kind.
pub(crate) fn wrong_kind(root: &Table<'_>) -> Option<Problem> {
    let (kind, hint) = if is_oracle_manifest(root) {
        ("an oracle's", "use `stockade oracle run`")
    } else if root.has("addon") {
        ("an addon's", "use `stockade addon add`")
    } else if root.has("plugin") {
        ("a plugin's", "use `stockade plugin add`")
    } else {
        return None;
    };
    Some(Problem::new(format!("this is {kind} manifest")).with_hint(hint))
}

pub(crate) fn is_oracle_manifest(root: &Table<'_>) -> bool {
    root.has("protocol") || root.has("question")
}
