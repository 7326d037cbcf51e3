//! Questions that tell what a file is, whatever its name says. They answer about every file.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use crate::family::Family;
use crate::{archive, html, image, signature, xml};

/// How much of a file is read to recognise markup.
const START_LENGTH: usize = 1 << 20;

pub(crate) const FORMAT: Family = Family {
    manifests: include_str!("../manifests/format.toml"),
    questions: &[
        ("format.is-gzip", |file| Ok(signature::is_gzip(file))),
        ("format.is-html", |file| Ok(html::starts_as_html(start(file).as_bytes()))),
        ("format.is-xml", |file| Ok(is_xml(&start(file)))),
        ("format.is-zip", |file| Ok(signature::is_zip(file))),
        ("image.decodes-strictly", image::decodes_as_png_or_jpeg),
        ("xml.well-formed-strictly", xml::is_strictly_well_formed),
        ("zip.parses-strictly", archive::is_strictly_intact),
    ],
};

/// Decodes by the byte order mark, or else as UTF-8. Only the ASCII of the markup is looked at, so
/// it does not matter that invalid bytes are replaced.
fn start(file: &[u8]) -> Cow<'_, str> {
    let (text, _, _) = UTF_8.decode(file.get(..START_LENGTH).unwrap_or(file));
    text
}

fn is_xml(text: &str) -> bool {
    let text = text.trim_ascii_start();
    xml::starts_with_declaration(text.as_bytes())
        || (xml::starts_as_xml(text) && !html::starts_as_html(text.as_bytes()))
}
