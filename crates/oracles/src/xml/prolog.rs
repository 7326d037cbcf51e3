//! Reads what comes before an XML document's root: the declaration, comments and the DOCTYPE.

use xmlparser::Stream;

use super::dtd::Dtd;
use super::syntax::{literal, require, skip, skip_comment_or_instruction};
use crate::answer::Result;
use crate::signature;

pub(super) struct Prolog<'a> {
    /// The encoding that the declaration names.
    pub(super) encoding: Option<&'a str>,
    pub(super) has_doctype: bool,
    /// Empty if there is no DOCTYPE.
    pub(super) dtd: Dtd,
    /// The text from the root element on.
    pub(super) body: &'a str,
}

impl<'a> Prolog<'a> {
    pub(super) fn read(text: &'a str) -> Result<Self> {
        let mut stream = Stream::from(text);
        let mut prolog = Self { encoding: None, has_doctype: false, dtd: Dtd::default(), body: "" };
        if signature::is_xml_declaration(text.as_bytes()) {
            prolog.read_declaration(&mut stream)?;
        }
        loop {
            stream.skip_spaces();
            if !prolog.has_doctype && skip(&mut stream, "<!DOCTYPE") {
                prolog.has_doctype = true;
                prolog.dtd.read_doctype(&mut stream)?;
            } else if !skip_comment_or_instruction(&mut stream)? {
                prolog.body = stream.slice_tail().as_str();
                return Ok(prolog);
            }
        }
    }

    fn read_declaration(&mut self, stream: &mut Stream<'a>) -> Result<()> {
        stream.skip_string(b"<?xml")?;
        let minor = setting(stream, "version")?.and_then(|version| version.strip_prefix("1."));
        require(minor.is_some_and(|minor| minor.parse::<u32>().is_ok()))?;
        self.encoding = setting(stream, "encoding")?;
        require(self.encoding.is_none_or(is_encoding_name))?;
        let standalone = setting(stream, "standalone")?;
        require(matches!(standalone, None | Some("yes" | "no")))?;
        self.dtd.is_standalone = standalone == Some("yes");
        stream.skip_spaces();
        Ok(stream.skip_string(b"?>")?)
    }
}

/// Returns whether the text between `<?` and `?>` is a well-formed XML declaration.
pub(crate) fn is_declaration(content: &str) -> bool {
    let text = format!("<?{content}?>");
    signature::is_xml_declaration(text.as_bytes()) && Prolog::read(&text).is_ok()
}

fn is_encoding_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// Reads ` NAME="VALUE"` if that comes next.
fn setting<'a>(stream: &mut Stream<'a>, name: &str) -> Result<Option<&'a str>> {
    let mut ahead = *stream;
    ahead.skip_spaces();
    if !stream.starts_with_space() || !skip(&mut ahead, name) {
        return Ok(None);
    }
    *stream = ahead;
    stream.consume_eq()?;
    literal(stream).map(Some)
}
