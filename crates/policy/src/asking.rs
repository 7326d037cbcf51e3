//! Which calls wait for a person (`tools.ask`), and how that person is asked (`[approvals]`).

use std::fmt;

use serde::Serialize;
use serde_json::Value;
use stockade_document::{FromValue, Problem, Table, choices};
use stockade_mcp::names::SEPARATOR;
use stockade_types::{Globs, Target};

const DESTRUCTIVE: &str = "@destructive";
/// How a pattern starts that names a source, unless it names a pack.
const SOURCE_PREFIXES: &[&str] = &[
    "npm:",
    "pypi:",
    "plugin:",
    "sha256:",
    "http://",
    "https://",
    "git+",
    "git://",
    "github:",
    "gitlab:",
    "bitbucket:",
];
const MAX_TIMEOUT_SECS: u64 = 24 * 60 * 60;

/// One item of `tools.ask`, or of the `tools.deny` that covers every extension.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AskPattern {
    Names(Globs),
    /// Every tool whose annotations do not say that it is harmless.
    Destructive,
    /// `SOURCE__TOOLS`, which holds under whatever name that source is installed. It matches only
    /// once [`AskList::for_sources`] has resolved it.
    OfSource(Target, Box<AskPattern>),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct AskList(pub Vec<AskPattern>);

/// The `tools` table of the config or of an organisation's policy, which covers every extension.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct AllTools {
    pub ask: AskList,
    /// These are neither listed nor callable.
    #[serde(skip_serializing_if = "AskList::is_empty")]
    pub deny: AskList,
}

choices! {
    /// Where a person is asked, from the loosest. A client can be set up to answer by itself.
    Via { Client = "client", Terminal = "terminal" }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct ApprovalSettings {
    pub via: Via,
    /// How long a call waits for an answer before it is refused.
    pub timeout_secs: u64,
}

impl AskPattern {
    fn parse(text: &str) -> Result<Self, Problem> {
        let is_pack = text.starts_with('@') && text.contains('/');
        if !is_pack && !SOURCE_PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
            return Self::parse_tools(text);
        }
        let (source, tools) = text.split_once(SEPARATOR).unwrap_or((text, "*"));
        Ok(Self::OfSource(source.parse()?, Box::new(Self::parse_tools(tools)?)))
    }

    fn parse_tools(text: &str) -> Result<Self, Problem> {
        if text == DESTRUCTIVE {
            return Ok(Self::Destructive);
        }
        if text.is_empty() {
            return Err(Problem::new("a glob is empty"));
        }
        // As a glob, a mistyped class would match nothing, and nobody would be asked.
        if text.starts_with('@') || text.contains("__@") {
            return Err(Problem::new(format!("`{text}` is no class of tools"))
                .with_hint(format!("the only one is `{DESTRUCTIVE}`, alone or after a source")));
        }
        Globs::parse(text).map(Self::Names)
    }
}

impl fmt::Display for AskPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Names(globs) => f.write_str(&globs.text()),
            Self::Destructive => f.write_str(DESTRUCTIVE),
            Self::OfSource(source, tools) => write!(f, "{source}{SEPARATOR}{tools}"),
        }
    }
}

impl Serialize for AskPattern {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl AskList {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first pattern that covers a tool. `names` holds every name of that tool.
    pub fn find(&self, names: &[&str], is_destructive: impl Fn() -> bool) -> Option<&AskPattern> {
        self.0.iter().find(|pattern| match pattern {
            AskPattern::Names(globs) => globs.matches_any(names),
            AskPattern::Destructive => is_destructive(),
            AskPattern::OfSource(..) => false,
        })
    }

    /// Whether some glob has an extension's name before the tool's.
    pub fn names_an_extension(&self) -> bool {
        let has_prefix = |globs: &Globs| globs.text().contains(SEPARATOR);
        self.0
            .iter()
            .any(|pattern| matches!(pattern, AskPattern::Names(globs) if has_prefix(globs)))
    }

    /// The sources that the patterns name.
    pub fn sources(&self) -> impl Iterator<Item = &Target> {
        self.0.iter().filter_map(|pattern| match pattern {
            AskPattern::OfSource(source, _) => Some(source),
            AskPattern::Names(_) | AskPattern::Destructive => None,
        })
    }

    /// The list as it holds for one extension, of which `is_from` knows the sources.
    pub fn for_sources(&self, is_from: impl Fn(&Target) -> bool) -> Self {
        let resolved = self.0.iter().filter_map(|pattern| match pattern {
            AskPattern::OfSource(source, tools) => is_from(source).then(|| (**tools).clone()),
            AskPattern::Names(_) | AskPattern::Destructive => Some(pattern.clone()),
        });
        Self(resolved.collect())
    }

    /// Adds the patterns of `other` that this list lacks.
    pub fn add_all(&mut self, other: &Self) {
        for pattern in &other.0 {
            if !self.0.contains(pattern) {
                self.0.push(pattern.clone());
            }
        }
    }

    pub fn texts(&self) -> Vec<String> {
        self.0.iter().map(ToString::to_string).collect()
    }
}

impl FromValue for AskList {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        let mut patterns = Vec::new();
        for item in Vec::<String>::from_value(value)? {
            // Split here, so that a class or a source counts after a `|` too.
            for part in item.split('|') {
                patterns.push(AskPattern::parse(part.trim())?);
            }
        }
        Ok(Self(patterns))
    }
}

impl AllTools {
    pub fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let tools = Self { ask: table.or_default("ask")?, deny: table.or_default("deny")? };
        table.refuse_unknown()?;
        Ok(tools)
    }

    pub fn is_empty(&self) -> bool {
        self.ask.is_empty() && self.deny.is_empty()
    }
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self { via: Via::Client, timeout_secs: 300 }
    }
}

impl ApprovalSettings {
    pub(crate) fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let default = Self::default();
        let seconds = |seconds: &u64| match seconds {
            1..=MAX_TIMEOUT_SECS => Ok(()),
            _ => Err(Problem::new(format!("must be from 1 to {MAX_TIMEOUT_SECS} seconds"))),
        };
        let settings = Self {
            via: table.optional("via")?.unwrap_or(default.via),
            timeout_secs: table.checked("timeout_secs", seconds)?.unwrap_or(default.timeout_secs),
        };
        table.refuse_unknown()?;
        Ok(settings)
    }
}
