//! Where an answer came from, as the session's state and the audit log have it.

use std::fmt;

use serde::Serialize;
use stockade_diagnostics::text;
use stockade_store::ToolId;

const MAX_NAME_CHARS: usize = 64;
const MAX_PLACE_CHARS: usize = 100;

/// All of this is masked, shortened and inert.
#[derive(Debug, Hash, Serialize)]
pub(crate) struct Source {
    addon: String,
    tool: String,
    /// The path or the address that the request named.
    what: Option<String>,
    #[serde(skip)]
    kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    File,
    Page,
    /// An address that is not on the web, or nothing at all.
    Other,
}

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Page => "page",
            Self::Other => "other",
        }
    }
}

impl Source {
    /// A source as a line of the session's state. `place` is masked, or else empty.
    pub(super) fn line(tool: &ToolId, kind: Kind, place: &str) -> String {
        let (name, place) = (inert_name(tool.name()), inert(place, MAX_PLACE_CHARS));
        [kind.word(), tool.owner(), &name, &place].join("\t").trim_end().to_owned()
    }

    pub(super) fn from_line(line: &str) -> Self {
        let mut fields = line.split('\t');
        let mut next = || fields.next().unwrap_or_default().to_owned();
        let word = next();
        let kind = [Kind::File, Kind::Page].into_iter().find(|kind| kind.word() == word);
        Self {
            addon: next(),
            tool: next(),
            what: Some(next()).filter(|what| !what.is_empty()),
            kind: kind.unwrap_or(Kind::Other),
        }
    }

    /// Writes what was read. `unnamed` stands for it if the request named nothing.
    pub(super) fn describe(&self, f: &mut fmt::Formatter<'_>, unnamed: &str) -> fmt::Result {
        let Self { addon, tool, what, kind } = self;
        match (what, kind) {
            (None, _) => write!(f, "{unnamed} from {addon} (`{tool}`)"),
            (Some(what), Kind::Other) => write!(f, "`{what}` (through {addon})"),
            (Some(what), _) => write!(f, "the {} `{what}` (through {addon})", kind.word()),
        }
    }
}

pub(super) fn inert_name(name: &str) -> String {
    inert(name, MAX_NAME_CHARS)
}

/// One line that can stand between backticks. A long text loses its middle, since a path ends with
/// its file and a host with its owner.
pub(super) fn inert(text: &str, max_chars: usize) -> String {
    let escaped = text::one_line(text).replace('`', "'");
    let length = escaped.chars().count();
    if length <= max_chars {
        return escaped;
    }
    let kept = (max_chars - 1) / 2;
    let start = escaped.chars().take(kept);
    start.chain(['…']).chain(escaped.chars().skip(length - kept)).collect()
}
