//! Questions about SVG images.

use super::content::{self, Element};
use super::prolog::Prolog;
use crate::answer::{NoAnswer, Result};
use crate::family::Family;

const NAMESPACE: &str = "http://www.w3.org/2000/svg";
const SCRIPT_SCHEME: &str = "javascript:";

pub(crate) const SVG: Family = Family {
    manifests: include_str!("../../manifests/svg.toml"),
    questions: &[
        ("svg.has-script", |file| has_element(file, is_scripted)),
        ("svg.has-javascript-link", |file| has_element(file, links_to_script)),
    ],
};

fn has_element(file: &[u8], test: fn(&Element<'_>) -> bool) -> Result<bool> {
    let text = super::decode_markup(file)?;
    let mut root_is_svg = None;
    let mut is_found = false;
    let walked = content::walk(&Prolog::read(&text)?, &mut |element, namespace| {
        // An image that is meant to be pasted into HTML often has no namespace.
        root_is_svg
            .get_or_insert(element.name.local == "svg" && matches!(namespace, NAMESPACE | ""));
        is_found |= test(element);
    });
    if root_is_svg == Some(false) {
        return Err(NoAnswer::OtherFormat);
    }
    // What was found before any damage stands.
    if !is_found && walked?.uses_unread_entity {
        return Err(NoAnswer::PartlyUnread);
    }
    Ok(is_found)
}

/// Case is ignored, as it is once the image is pasted into HTML.
fn is_scripted(element: &Element<'_>) -> bool {
    let is_handler =
        |name: &str| name.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("on"));
    element.name.local.eq_ignore_ascii_case("script")
        || element
            .attributes
            .iter()
            .any(|(name, _)| name.prefix.is_empty() && is_handler(name.local))
}

fn links_to_script(element: &Element<'_>) -> bool {
    element.attributes.iter().any(|(name, value)| match name.local {
        // An animation can set a link's target with `from`, `to` or `values`.
        "href" | "src" | "action" | "formaction" | "from" | "to" => is_script_url(value),
        "values" => value.split(';').any(is_script_url),
        _ => false,
    })
}

/// Browsers drop tabs and line breaks anywhere in a URL.
fn is_script_url(url: &str) -> bool {
    let kept = url.trim_ascii_start().chars().filter(|c| !matches!(c, '\t' | '\n' | '\r'));
    kept.take(SCRIPT_SCHEME.len()).map(|c| c.to_ascii_lowercase()).eq(SCRIPT_SCHEME.chars())
}
