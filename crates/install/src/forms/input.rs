//! One question of a form.

/// A value that a `server.json` or a bundle asks the user for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Input {
    pub name: String,
    pub description: String,
    /// The only values that are allowed. An empty list allows any value.
    pub choices: Vec<String>,
    /// Whether the input takes several values.
    pub is_list: bool,
    pub(crate) kind: InputKind,
    pub(crate) is_required: bool,
    pub(crate) default: Vec<String>,
    /// The limits of a number, as the source writes them.
    pub(crate) min: Option<serde_json::Number>,
    pub(crate) max: Option<serde_json::Number>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum InputKind {
    #[default]
    Text,
    Number,
    Boolean,
    Secret,
    /// A path that the addon is allowed to read.
    File,
    /// A path that the addon is allowed to read and write.
    Folder,
}
