//! The small productions of XML 1.0 that the prolog, the DTD and the content share.

use xmlparser::{Reference, Stream};

use crate::answer::{NoAnswer, Result};

/// How deeply entities may refer to entities, and groups may nest in an element's declaration.
pub(super) const MAX_NESTING: usize = 64;
/// The most text that references to entities may add to a document, or to its DTD.
const MAX_EXPANDED_BYTES: usize = 64 << 20;
/// What one reference counts as besides its text, so that empty entities also use up the limit.
const REFERENCE_COST: usize = 16;

pub(super) fn require(is_well_formed: bool) -> Result<()> {
    if is_well_formed { Ok(()) } else { Err(NoAnswer::MalformedXml) }
}

/// Skips `word` if it comes next, and returns whether it did.
pub(super) fn skip(stream: &mut Stream<'_>, word: &str) -> bool {
    let is_next = stream.starts_with(word.as_bytes());
    if is_next {
        stream.advance(word.len());
    }
    is_next
}

/// Reads text in either kind of quotes.
pub(super) fn literal<'a>(stream: &mut Stream<'a>) -> Result<&'a str> {
    let quote = stream.consume_quote()?;
    let text = stream.consume_chars(|_, character| character != char::from(quote))?;
    stream.consume_byte(quote)?;
    Ok(text.as_str())
}

/// Returns whether there was one to skip.
pub(super) fn skip_comment_or_instruction(stream: &mut Stream<'_>) -> Result<bool> {
    if skip(stream, "<!--") {
        stream.skip_chars(|rest, _| !rest.starts_with(b"--"))?;
        stream.skip_string(b"-->")?;
    } else if skip(stream, "<?") {
        require(!stream.consume_name()?.as_str().eq_ignore_ascii_case("xml"))?;
        require(stream.starts_with_space() || stream.starts_with(b"?>"))?;
        stream.skip_chars(|rest, _| !rest.starts_with(b"?>"))?;
        stream.skip_string(b"?>")?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// Reads the reference at the start of `text`, and returns it with the text that follows.
pub(super) fn split_reference(text: &str) -> Result<(Reference<'_>, &str)> {
    let mut stream = Stream::from(text);
    let reference = stream.consume_reference()?;
    // The tokenizer puts U+FFFD in place of a number that is no character, such as a surrogate.
    if reference == Reference::Char(char::REPLACEMENT_CHARACTER) {
        let written = stream.slice_back(0).as_str().trim_start_matches(['&', '#', 'x', '0']);
        require(written == "65533;" || written.eq_ignore_ascii_case("fffd;"))?;
    }
    Ok((reference, stream.slice_tail().as_str()))
}

/// The entities that are being expanded, and how much text they have added so far.
#[derive(Default)]
pub(super) struct Expansions {
    open: Vec<String>,
    bytes: usize,
}

impl Expansions {
    pub(super) fn enter(&mut self, name: &str, text: &str) -> Result<()> {
        require(self.open.iter().all(|open| open != name))?;
        self.bytes += text.len() + REFERENCE_COST;
        if self.open.len() == MAX_NESTING || self.bytes > MAX_EXPANDED_BYTES {
            return Err(NoAnswer::LimitExceeded);
        }
        self.open.push(name.to_owned());
        Ok(())
    }

    pub(super) fn leave(&mut self) {
        self.open.pop();
    }
}
