//! The names of a package's parts.

use percent_encoding::percent_decode;

/// A part's name in the form in which names are compared: in lower case, with no leading slash and
/// no percent escapes. It is not decoded, since two names can decode to the same text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PartName(Vec<u8>);

impl PartName {
    /// Stands for the package itself, as the source of relationships.
    pub(super) const PACKAGE: Self = Self(Vec::new());

    pub(super) fn new(name: &[u8]) -> Self {
        let name = name.strip_prefix(b"/").unwrap_or(name);
        Self(percent_decode(name).map(|byte| byte.to_ascii_lowercase()).collect())
    }

    pub(super) fn is_in(&self, folder: &[u8]) -> bool {
        self.0.starts_with(folder)
    }

    pub(super) fn file_name(&self) -> &[u8] {
        self.split().1
    }

    pub(super) fn extension(&self) -> &[u8] {
        self.0.rsplit(|byte| *byte == b'.').next().unwrap_or_default()
    }

    /// If this part is a list of relationships, returns whose they are.
    pub(super) fn source(&self) -> Option<Self> {
        let (folder, file_name) = self.split();
        Some(Self([folder.strip_suffix(b"_rels/")?, file_name.strip_suffix(b".rels")?].concat()))
    }

    pub(super) fn relationships_part(&self) -> Self {
        let (folder, file_name) = self.split();
        Self([folder, b"_rels/", file_name, b".rels"].concat())
    }

    /// Returns the folder, with its last slash, and the rest.
    fn split(&self) -> (&[u8], &[u8]) {
        self.0.split_at(memchr::memrchr(b'/', &self.0).map_or(0, |slash| slash + 1))
    }

    /// Resolves a relationship's target, which is a URI relative to this part.
    pub(super) fn resolve(&self, target: &str) -> Self {
        let path = target.trim().split('#').next().unwrap_or_default();
        // A target such as `#Sheet1!A1` is a place in the document.
        if path.is_empty() {
            return self.clone();
        }
        let folder = if path.starts_with('/') { &[] } else { self.split().0 };
        let joined = [folder, &Self::new(path.as_bytes()).0].concat();
        let mut segments = Vec::new();
        for segment in joined.split(|byte| *byte == b'/') {
            match segment {
                b"" | b"." => {}
                b".." => segments.truncate(segments.len().saturating_sub(1)),
                _ => segments.push(segment),
            }
        }
        Self(segments.join(&b'/'))
    }
}
