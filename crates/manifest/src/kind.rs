//! Which kind of extension a manifest is for.

use stockade_document::{Problem, Table};

/// Recognises a manifest of another kind of extension. Two kinds share the name `plugin.toml`.
pub(crate) fn other_kind(root: &Table<'_>) -> Option<Problem> {
    let (kind, hint) = match () {
        () if is_oracles(root) => ("an oracle's", "use `stockade oracle run`"),
        () if root.has("addon") => ("an addon's", "use `stockade addon add`"),
        () if root.has("plugin") => ("a plugin's", "use `stockade plugin add`"),
        () => return None,
    };
    Some(Problem::new(format!("this is {kind} manifest")).with_hint(hint))
}

pub(crate) fn is_oracles(root: &Table<'_>) -> bool {
    root.has("protocol") || root.has("question")
}
