//! What keeps tools from the model: an entry's `tools`, and a project's `.stockade.toml`.

use serde::Serialize;
use stockade_document::{Document, Problem, Table};
use stockade_types::Globs;

pub const PROJECT_FILE: &str = ".stockade.toml";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Filter {
    /// If present, only these are served.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<Vec<Globs>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<Globs>,
}

impl Filter {
    pub(crate) fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let check_none_empty = |globs: &Vec<Globs>| {
            if globs.contains(&Globs::default()) {
                return Err(Problem::new("a glob is empty"));
            }
            Ok(())
        };
        let filter = Self {
            allow: table.checked("allow", check_none_empty)?,
            deny: table.checked("deny", check_none_empty)?.unwrap_or_default(),
        };
        table.refuse_unknown()?;
        Ok(filter)
    }

    pub fn is_open(&self) -> bool {
        *self == Self::default()
    }

    /// Whether a tool is served. `names` holds every name of that tool.
    pub fn admits(&self, names: &[&str]) -> bool {
        let has = |globs: &Vec<Globs>| globs.iter().any(|glob| glob.matches_any(names));
        self.allow.as_ref().is_none_or(has) && !has(&self.deny)
    }
}

/// A project's `.stockade.toml`. The file comes with the project's code, so it has no key that adds
/// or grants anything.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Project {
    pub addons: Filter,
    pub tools: Filter,
}

impl Project {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        let project = Self {
            addons: Filter::read(root.table_or_empty("addons")?)?,
            tools: Filter::read(root.table_or_empty("tools")?)?,
        };
        root.refuse_unknown()?;
        Ok(project)
    }
}
