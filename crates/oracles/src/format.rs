//! Questions that tell what a file is, whatever its name says. They answer about every file,
//! except markup in an encoding that cannot be read.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use crate::answer::Result;
use crate::family::Family;
use crate::{archive, decode, html, image, signature, xml};

/// How much of a file is read to recognise markup.
const START_LENGTH: usize = 1 << 20;

pub(crate) const FORMAT: Family = Family {
    manifests: include_str!("../manifests/format.toml"),
    questions: &[
        ("format.is-gzip", |file| Ok(signature::is_gzip(file))),
        ("format.is-html", is_html),
        ("format.is-xml", is_xml),
        ("format.is-zip", |file| Ok(signature::is_zip(file))),
        ("image.decodes-strictly", image::decodes_as_png_or_jpeg),
        ("xml.well-formed-strictly", xml::is_strictly_well_formed),
        ("zip.parses-strictly", archive::is_strictly_intact),
    ],
};

fn is_html(file: &[u8]) -> Result<bool> {
    decode::refuse_unreadable_markup(file)?;
    Ok(html::starts_as_html(lossy_text(start(file)).as_bytes()))
}

fn is_xml(file: &[u8]) -> Result<bool> {
    decode::refuse_unreadable_markup(file)?;
    let text = lossy_text(start(file));
    let text = text.trim_ascii_start();
    if signature::is_xml_declaration(text.as_bytes()) {
        return Ok(true);
    }
    if !text.starts_with('<') || html::starts_as_html(text.as_bytes()) {
        return Ok(false);
    }
    // The first element to end may do so after the start.
    Ok(xml::starts_as_xml(text) || xml::starts_as_xml(lossy_text(file).trim_ascii_start()))
}

fn start(file: &[u8]) -> &[u8] {
    file.get(..START_LENGTH).unwrap_or(file)
}

/// Decodes by the byte order mark, or else as UTF-8. Only the ASCII of the markup is looked at, so
/// it does not matter that invalid bytes are replaced.
fn lossy_text(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _, _) = UTF_8.decode(bytes);
    text
}
