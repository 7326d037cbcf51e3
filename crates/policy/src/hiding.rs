//! What keeps tools from the model, or has them wait for a person: an entry's `tools`, and a
//! project's `.stockade.toml`.

use serde::Serialize;
use stockade_document::{Document, Problem, Table};
use stockade_types::Globs;

use crate::asking::AskList;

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

    /// Whether a tool or an addon is served. `names` holds every name that it has.
    pub fn admits(&self, names: &[&str]) -> bool {
        self.admits_as(names, names)
    }

    fn admits_as(&self, served_names: &[&str], all_names: &[&str]) -> bool {
        let has = |globs: &[Globs], names| globs.iter().any(|glob| glob.matches_any(names));
        self.allow.as_deref().is_none_or(|allow| has(allow, served_names))
            && !has(&self.deny, all_names)
    }
}

/// The `tools` table of an entry or of a project.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct ToolRules {
    #[serde(flatten)]
    pub filter: Filter,
    #[serde(skip_serializing_if = "AskList::is_empty")]
    pub ask: AskList,
}

impl ToolRules {
    pub fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let ask = table.or_default("ask")?;
        Ok(Self { filter: Filter::read(table)?, ask })
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether a tool is served. `names` are its three names as it is served, and then the two with
    /// its entry's own name. `allow` ignores those two: an aliased entry is named after a folder, so
    /// `*read*` would otherwise admit every tool in a project called `threads`.
    pub fn admits(&self, names: &[&str; 5]) -> bool {
        self.filter.admits_as(&names[..3], names)
    }
}

/// A project's `.stockade.toml`. The file comes with the project's code, so it has no key that adds
/// or grants anything.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Project {
    pub addons: Filter,
    pub tools: ToolRules,
}

impl Project {
    pub fn hides_the_same_as(&self, other: &Self) -> bool {
        self.addons == other.addons && self.tools.filter == other.tools.filter
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        let project = Self {
            addons: Filter::read(root.table_or_empty("addons")?)?,
            tools: ToolRules::read(root.table_or_empty("tools")?)?,
        };
        root.refuse_unknown()?;
        Ok(project)
    }
}
