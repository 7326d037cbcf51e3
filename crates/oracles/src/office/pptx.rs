//! Questions about PowerPoint presentations.

use super::markup::Vocabulary;
use super::package::{Package, check_length};
use super::part_name::PartName;
use crate::answer::{NoAnswer, Result, any_item};
use crate::family::Family;

pub(crate) const PPTX: Family = Family {
    manifests: include_str!("../../manifests/pptx.toml"),
    questions: &[
        ("pptx.has-hidden-slide", |file| has_slide(file, is_hidden)),
        ("pptx.has-speaker-notes", |file| has_slide(file, has_notes_page)),
    ],
};

/// Tests the slides that the presentation lists. A deleted slide's part may still be in the package.
fn has_slide(file: &[u8], test: fn(&Package<'_>, &PartName) -> Result<bool>) -> Result<bool> {
    let (package, main) = Package::open_as(file, Vocabulary::Presentation)?;
    let relationships = package.relationships_by_id(&main)?;
    let mut slides = Vec::new();
    package.for_each_element(&main, |element| {
        if element.is(Vocabulary::Presentation, "sldId") {
            let id = element.attribute_in(Vocabulary::References, "id")?.unwrap_or_default();
            slides.push(relationships.get(id.as_ref()).and_then(|link| link.target.as_ref()));
        }
        check_length(slides.len())
    })?;
    any_item(slides, |slide| match slide {
        Some(slide) if package.has(slide) => test(&package, slide),
        _ => Err(NoAnswer::Damaged),
    })
}

fn is_hidden(package: &Package<'_>, slide: &PartName) -> Result<bool> {
    package.test_root(slide, |root| Ok(root.flag(Vocabulary::Unqualified, "show")? == Some(false)))
}

fn has_notes_page(package: &Package<'_>, slide: &PartName) -> Result<bool> {
    Ok(!package.targets(slide, "notesSlide")?.is_empty())
}
