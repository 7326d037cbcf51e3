//! A denial, together with what a failure would have to name to be about it.

use std::path::{Path, PathBuf};

use stockade_diagnostics::text;
use stockade_permissions::Grants;
use stockade_permissions::denial::Denial;

const MAX_SHOWN_CHARS: usize = 200;

#[derive(Debug, Clone)]
pub(super) struct Finding {
    pub(super) denial: Denial,
    pub(super) subject: Subject,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Subject {
    Path(PathBuf),
    /// A host's name or address.
    Host(String),
    /// A port of this machine that the addon wanted to connect to.
    LocalPort(u16),
    Socket(PathBuf),
    /// A port that the addon was not let listen on.
    Listen(u16),
    /// A port that the addon listens on, and that only its own processes reach.
    PrivatePort(u16),
    Other,
}

impl Finding {
    /// A denial that proposes no grant.
    pub(super) fn notice(subject: Subject, what: String) -> Self {
        Self::proposing(subject, what, Grants::default())
    }

    pub(super) fn proposing(subject: Subject, what: String, grants: Grants) -> Self {
        Self { denial: Denial { what, grants, is_warning: false }, subject }
    }

    pub(super) fn warning(subject: Subject, what: String) -> Self {
        Self { denial: Denial { what, grants: Grants::default(), is_warning: true }, subject }
    }
}

/// Makes text that the addon chose safe to show.
pub(super) fn printable(text: &str) -> String {
    text::one_line(&text::shorten(text, MAX_SHOWN_CHARS)).into_owned()
}

pub(super) fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
