//! The questions about Word documents and PowerPoint presentations.

use super::Case;
use crate::oracles::fixtures::Ooxml;

pub(super) fn cases() -> Vec<Case> {
    [word_cases(), vec![search_case()], presentation_cases()].concat()
}

fn body(content: &str) -> Vec<u8> {
    Ooxml::document(content).build()
}

fn part(kind: &str, content: &str) -> Vec<u8> {
    Ooxml::document("").word_part(kind, content).build()
}

fn word_cases() -> Vec<Case> {
    let word = || Ooxml::document("");
    let sheet = Ooxml::workbook("", &[("", "")]).build();
    let settings = word().word_part("settings", "");
    vec![
        (
            "docx.has-tracked-changes",
            files![part("footer", "<x:del/>"), Ooxml::document("<rPrChange/>").build_strict()],
            files![body("<other:ins/><instrText/><!-- <ins/> --><tblGridChange/>")],
            files![sheet, part("footer", "<"), word().without("a/Main.xml").build()],
        ),
        (
            "docx.has-revision-markup",
            files![body("<ins/>"), body("<tblGridChange/>")],
            files![part("settings", "<trackRevisions/>")],
            files![sheet],
        ),
        (
            "docx.has-comments",
            files![part("comments", "<comment/>")],
            files![body(""), part("comments", "")],
            files![sheet],
        ),
        (
            "docx.has-field-codes",
            files![body("<fldSimple/>"), body("<instrText>PAGE</instrText>")],
            files![body("<t>instrText</t>"), part("footer", "<fldSimple/>")],
            files![sheet, body("<p>")],
        ),
        (
            "docx.has-hidden-text",
            files![body("<vanish/>"), Ooxml::document("<vanish x:val='true'/>").build_utf16()],
            files![body("<vanish x:val='0'/><vanish x:val='off'/><webHidden/>")],
            files![sheet, body("<vanish x:val='perhaps'/>")],
        ),
        (
            "docx.has-attached-template",
            files![settings.clone().link("a/settings.xml", "attachedTemplate", "file:a").build()],
            files![body(""), settings.clone().build()],
            files![sheet],
        ),
        (
            "docx.has-document-protection",
            files![part("settings", "<documentProtection x:enforcement='0'/>")],
            files![body(""), part("settings", "<writeProtection/>")],
            files![sheet, settings.without("a/settings.xml").build()],
        ),
        (
            "docx.has-embedded-object",
            files![
                word().child("oleObject", "o.bin", "").build(),
                word().child("package", "o.xlsx", "").build_strict(),
            ],
            files![word().main_link("oleObject", "file:a").child("image", "i.png", "").build()],
            files![sheet],
        ),
    ]
}

fn search_case() -> Case {
    let whole = "<p><r><t>dear Zoë</t></r></p>";
    let split = |middle: &str| body(&format!("<p><r><t>dear</t></r>{middle}<r><t>Zoë</t></r></p>"));
    let diagram = "<p xmlns='http://schemas.openxmlformats.org/drawingml/2006/main'>\
                   <r><t>dear Zoë</t></r></p>";
    let mut found = files![
        split("<r><tab/></r>"),
        split("<r><br/></r>"),
        split("<del><r><delText>est</delText></r></del><ins><r><t> </t></r></ins>"),
        split("<r><instrText>MERGEFIELD</instrText></r><r><t>&#160;</t></r>"),
        split("<r><txbxContent><p><r><t>box</t></r></p></txbxContent><t> </t></r>"),
        body("<p><r><rPr><vanish/></rPr><t>dear Zoe</t></r><r><t>\u{308}</t></r></p>"),
        body(&format!("<altChunk/><p><r><txbxContent>{whole}</txbxContent></r></p>")),
        body("<textpath xmlns='urn:schemas-microsoft-com:vml' string='dear Zoë'/>"),
        Ooxml::document("").child("diagramData", "d.xml", diagram).build_strict(),
    ];
    found.extend(
        ["header", "footer", "footnotes", "endnotes", "comments"].map(|kind| part(kind, whole)),
    );
    (
        "docx.contains",
        found,
        files![
            split(""),
            split("<r><t> </t></r></p><p>"),
            body("<p><moveFrom><r><t>dear Zoë</t></r></moveFrom></p>"),
            body("<p><r><instrText>dear Zoë</instrText><rt><t>dear Zoë</t></rt></r></p>"),
        ],
        files![
            body("<altChunk/>"),
            part("header", "<p>"),
            Ooxml::document("").main_link("footer", "gone.xml").build(),
            "dear Zoë",
        ],
    )
}

fn presentation_cases() -> Vec<Case> {
    let plain = || Ooxml::presentation("");
    let with_deleted_slide = plain().slide("deleted.xml", "show='0'");
    let out_of_scope = files![body(""), plain().without("a/slide.xml").build()];
    vec![
        (
            "pptx.has-hidden-slide",
            files![
                Ooxml::presentation("show='0'").build(),
                Ooxml::presentation("show='false'").build_strict(),
            ],
            files![Ooxml::presentation("show='1'").build(), with_deleted_slide.clone().build()],
            out_of_scope.clone(),
        ),
        (
            "pptx.has-speaker-notes",
            files![
                plain().link("a/slide.xml", "notesSlide", "n.xml").part("a/n.xml", "<a/>").build()
            ],
            files![
                plain().child("notesMaster", "m.xml", "<a/>").build(),
                with_deleted_slide.link("a/deleted.xml", "notesSlide", "n.xml").build(),
            ],
            out_of_scope,
        ),
    ]
}
