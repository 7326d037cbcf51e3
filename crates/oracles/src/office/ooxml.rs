//! Questions about any OOXML package.

use super::package::{Package, Relationship, is_external};
use super::part_name::PartName;
use super::well_formed::is_well_formed;
use crate::answer::{NoAnswer, Result, any_item};
use crate::family::Family;
use crate::signature;

const MACRO_RELATIONSHIPS: [&str; 3] = ["vbaProject", "xlMacrosheet", "xlIntlMacrosheet"];
const VBA_PROJECT_TYPE: &str = "application/vnd.ms-office.vbaproject";

pub(crate) const OOXML: Family = Family {
    manifests: include_str!("../../manifests/ooxml.toml"),
    questions: &[
        ("ooxml.is-package", is_package),
        ("ooxml.is-strict", |file| Ok(Package::open(file)?.main_relationship()?.is_strict())),
        ("ooxml.has-malformed-part", has_malformed_part),
        ("ooxml.has-missing-part", has_missing_part),
        ("ooxml.has-macros", has_macros),
        ("ooxml.has-external-relationship", has_external_relationship),
        ("ooxml.has-digital-signature", has_digital_signature),
        ("ooxml.has-thumbnail", has_thumbnail),
    ],
};

fn is_package(file: &[u8]) -> Result<bool> {
    // An encrypted document is a compound file, and no package until it is decrypted.
    if signature::is_compound_file(file) {
        return Ok(false);
    }
    match has_main_part(file) {
        Err(
            NoAnswer::OtherFormat
            | NoAnswer::OtherKnownFormat(_)
            | NoAnswer::Damaged
            | NoAnswer::MalformedXml,
        ) => Ok(false),
        answer => answer,
    }
}

fn has_main_part(file: &[u8]) -> Result<bool> {
    let package = Package::open(file)?;
    package.content_types()?;
    Ok(package.main_relationship()?.target.is_some_and(|main| package.has_with_valid_name(&main)))
}

fn has_malformed_part(file: &[u8]) -> Result<bool> {
    let package = Package::open(file)?;
    any_item(package.xml_parts(), |part| Ok(!package.read(part, is_well_formed)?))
}

fn has_missing_part(file: &[u8]) -> Result<bool> {
    let package = Package::open(file)?;
    has_relationship(&package, |link| {
        link.target.as_ref().is_some_and(|target| !exists(&package, target))
    })
}

/// A part is a macro by its name, its type or its relationship. The part must be there, since a
/// tool that strips macros may leave the type or the relationship behind.
fn has_macros(file: &[u8]) -> Result<bool> {
    let package = Package::open(file)?;
    if package.parts().any(|part| part.file_name().ends_with(b"vbaproject.bin")) {
        return Ok(true);
    }
    let is_macro_link = |link: &Relationship| {
        MACRO_RELATIONSHIPS.iter().any(|kind| link.is(kind))
            && link.target.as_ref().is_some_and(|target| package.has(target))
    };
    let by_relationship = has_relationship(&package, is_macro_link);
    any_item([by_relationship, has_part_of_macro_type(&package)], |answer| answer)
}

fn has_part_of_macro_type(package: &Package<'_>) -> Result<bool> {
    let types = package.content_types()?;
    let mut part_types = package.parts().map(|part| types.of(part));
    Ok(part_types.any(|name| name == VBA_PROJECT_TYPE || name.contains("macrosheet")))
}

fn has_external_relationship(file: &[u8]) -> Result<bool> {
    let package = Package::open(file)?;
    let lists = package.parts().filter(|part| part.extension() == b"rels");
    any_item(lists, |list| package.any_element(list, is_external))
}

/// The origin alone is no signature: it stays when the last signature is removed.
fn has_digital_signature(file: &[u8]) -> Result<bool> {
    let package = Package::open(file)?;
    any_item(package.targets(&PartName::PACKAGE, "digital-signature/origin")?, |origin| {
        Ok(package.has(&origin) && has_target(&package, &origin, "digital-signature/signature")?)
    })
}

fn has_thumbnail(file: &[u8]) -> Result<bool> {
    has_target(&Package::open(file)?, &PartName::PACKAGE, "metadata/thumbnail")
}

fn has_target(package: &Package<'_>, source: &PartName, kind: &str) -> Result<bool> {
    Ok(package.targets(source, kind)?.iter().any(|target| package.has(target)))
}

/// Tests the relationships of the package and of its parts. No reader looks at a list of
/// relationships whose part is gone.
fn has_relationship(package: &Package<'_>, test: impl Fn(&Relationship) -> bool) -> Result<bool> {
    let sources = package.parts().filter_map(PartName::source);
    any_item(sources.filter(|source| exists(package, source)), |source| {
        Ok(package.relationships(&source)?.iter().any(&test))
    })
}

fn exists(package: &Package<'_>, name: &PartName) -> bool {
    *name == PartName::PACKAGE || package.has(name)
}
