//! Questions about ZIP archives, and about the Office documents that are made of them.

use std::io::{self, Cursor, Read};

use roxmltree::{Document, Node};
use stockade_oracle_sdk::Result;
use zip::CompressionMethod::{Deflated, Stored};
use zip::ZipArchive;

use crate::{Bundled, Family, any, data, within_scope};

const LARGEST_PART_BYTES: u64 = 128 << 20;
const ENTRY: &[u8] = b"PK\x03\x04";
const CONTENT_TYPES: &str = "[Content_Types].xml";
const WORD: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
const REVISIONS: &[&str] = &[
    "ins",
    "del",
    "moveFrom",
    "moveTo",
    "cellIns",
    "cellDel",
    "cellMerge",
    "rPrChange",
    "pPrChange",
    "sectPrChange",
    "tblPrChange",
    "tblPrExChange",
    "trPrChange",
    "tcPrChange",
    "numberingChange",
];

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub(crate) const ZIP: Family = Family {
    accepts: &["application/zip"],
    oracles: &[
        Bundled {
            name: "zip.parses",
            question: "Is the ZIP archive intact?",
            one: "its directory parses, and every entry matches its checksum",
            zero: "it is cut short or damaged",
            ask: is_intact,
        },
        Bundled {
            name: "zip.has-path-traversal",
            question: "Would an entry of the ZIP archive unpack outside its folder?",
            one: "some name is absolute or has a .. part",
            zero: "every name stays inside",
            ask: |file| Ok(open(file)?.file_names_raw().any(leaves_its_folder)),
        },
        Bundled {
            name: "zip.has-encrypted-entry",
            question: "Is an entry of the ZIP archive encrypted?",
            one: "at least one needs a password",
            zero: "none does",
            ask: |file| has_entry(file, |entry| entry.encrypted()),
        },
        Bundled {
            name: "zip.has-symlink-entry",
            question: "Is an entry of the ZIP archive a symbolic link?",
            one: "at least one is a link",
            zero: "none is",
            ask: |file| has_entry(file, |entry| entry.is_symlink()),
        },
    ],
};

pub(crate) const OOXML: Family = Family {
    accepts: &[
        WORD,
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    ],
    oracles: &[
        Bundled {
            name: "ooxml.has-macros",
            question: "Does the Office document hold macros?",
            one: "it has a VBA project or an Excel macro sheet",
            zero: "it has neither",
            ask: has_macros,
        },
        Bundled {
            name: "ooxml.has-external-relationship",
            question: "Does the Office document refer to something outside itself?",
            one: "some link, template or other part has an external target",
            zero: "no part has one",
            ask: has_external_relationship,
        },
    ],
};

pub(crate) const DOCX: Family = Family {
    accepts: &[WORD],
    oracles: &[
        Bundled {
            name: "docx.has-tracked-changes",
            question: "Does the Word document have tracked changes?",
            one: "some insertion, deletion, move or change of format is pending",
            zero: "none is",
            ask: |file| has_word_element(file, REVISIONS),
        },
        Bundled {
            name: "docx.has-comments",
            question: "Does the Word document have comments?",
            one: "it has at least one",
            zero: "it has none",
            ask: |file| has_word_element(file, &["comment"]),
        },
    ],
};

fn open(file: &[u8]) -> Result<Archive<'_>> {
    let archive = ZipArchive::new(Cursor::new(file))?;
    // In one that is cut short, the last directory may be that of an archive inside it.
    within_scope(archive.offset() == 0 || !file.starts_with(ENTRY)).map(|()| archive)
}

fn is_intact(file: &[u8]) -> Result<bool> {
    let Ok(mut archive) = open(file) else {
        return within_scope(file.starts_with(ENTRY)).map(|()| false);
    };
    let is_damaged = any(0..archive.len(), |index| {
        let entry = archive.by_index_data(index)?;
        within_scope(!entry.encrypted() && matches!(entry.compression(), Stored | Deflated))?;
        Ok(!archive
            .by_index(index)
            .is_ok_and(|mut entry| io::copy(&mut entry, &mut io::sink()).is_ok()))
    });
    Ok(!is_damaged?)
}

/// On any system, so a backslash and a drive count too.
fn leaves_its_folder(name: &[u8]) -> bool {
    let is_separator = |byte: &u8| matches!(byte, b'/' | b'\\');
    name.first().is_some_and(is_separator)
        || matches!(name, [drive, b':', ..] if drive.is_ascii_alphabetic())
        || name.split(is_separator).any(|part| part == b"..")
}

fn has_entry(file: &[u8], test: fn(&zip::read::ZipFileEntry<'_>) -> bool) -> Result<bool> {
    let archive = open(file)?;
    any(0..archive.len(), |index| Ok(test(&archive.by_index_data(index)?)))
}

/// Whether an element passes `test`, in any part whose name is wanted.
fn has_element(
    archive: &mut Archive<'_>,
    is_wanted: impl Fn(&str) -> bool,
    test: impl Fn(Node<'_, '_>) -> bool,
) -> Result<bool> {
    within_scope(archive.index_for_name(CONTENT_TYPES).is_some())?;
    let names: Vec<String> = archive.file_names().flatten().map(Into::into).collect();
    any(names.iter().filter(|name| is_wanted(name)), |name| {
        let mut part = Vec::new();
        archive.by_name(name)?.take(LARGEST_PART_BYTES).read_to_end(&mut part)?;
        let text = data::xml_text(&part)?.ok_or("a part is not text")?;
        Ok(Document::parse(&text)?.descendants().any(&test))
    })
}

fn declares_type(archive: &mut Archive<'_>, words: &[&str]) -> Result<bool> {
    let is_such = |kind: &str| words.iter().any(|word| kind.to_ascii_lowercase().contains(word));
    has_element(
        archive,
        |name| name == CONTENT_TYPES,
        |node| node.attribute("ContentType").is_some_and(is_such),
    )
}

/// A relationship makes a part a macro, whatever its name. A type alone may be left over.
fn has_macros(file: &[u8]) -> Result<bool> {
    let is_macro = |kind: &str| ["/vbaProject", "Macrosheet"].iter().any(|end| kind.ends_with(end));
    let mut archive = open(file)?;
    let is_named_so = archive
        .file_names()
        .flatten()
        .any(|name| name.to_ascii_lowercase().ends_with("vbaproject.bin"));
    let is_related = has_element(
        &mut archive,
        |name| name.ends_with(".rels"),
        |node| node.attribute("Type").is_some_and(is_macro),
    );
    Ok(is_related? || is_named_so)
}

fn has_external_relationship(file: &[u8]) -> Result<bool> {
    has_element(
        &mut open(file)?,
        |name| name.ends_with(".rels"),
        |node| node.attribute("TargetMode") == Some("External"),
    )
}

/// Headers, footnotes and comments are parts of their own.
fn has_word_element(file: &[u8], names: &[&str]) -> Result<bool> {
    let mut archive = open(file)?;
    within_scope(declares_type(&mut archive, &["wordprocessingml", "ms-word"])?)?;
    has_element(
        &mut archive,
        |name| name.ends_with(".xml") && !name.starts_with("customXml/"),
        |node| {
            let tag = node.tag_name();
            names.contains(&tag.name())
                && tag.namespace().is_some_and(|space| space.contains("/wordprocessingml/"))
        },
    )
}
