//! A PDF's metadata, catalog, pages and tags.

use super::{case, catalog, objects, page, pages, replaced, stream};
use crate::oracles::bundled::{Case, check};
use crate::oracles::fixtures::{PDF, Pdf, encrypted_copy, updated};

const DUBLIN_CORE: &str = "http://purl.org/dc/elements/1.1/";
const XMP_BASIC: &str = "http://ns.adobe.com/xap/1.0/";

fn info(keys: &str) -> Vec<u8> {
    Pdf { trailer: "/Info 9 0 R", objects: &[&format!("<<{keys}>>")], ..PDF }.bytes()
}

/// Returns a PDF with XMP metadata, in which the prefix `n` stands for the namespace.
fn xmp(namespace: &str, properties: &str) -> Vec<u8> {
    let packet = format!(
        "<r:RDF xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>\
         <r:Description xmlns:n='{namespace}' xmlns:m='{XMP_BASIC}mm/'>{properties}\
         </r:Description></r:RDF><?xpacket end='w'?>\0"
    );
    objects("/Metadata 9 0 R", &[&stream("", &packet)])
}

fn recorded(oracle: &'static str, key: &str, namespace: &str, name: &str) -> Case {
    let element = |value| format!("<n:{name}><r:Alt><r:li>{value}</r:li></r:Alt></n:{name}>");
    let blank = info(&format!("/{key}<FEFF0020>/Keywords(a)"));
    let of_placed_image = format!("<m:Pantry>{}</m:Pantry>", element("a"));
    case(
        oracle,
        files![info(&format!("/{key}(a)")), xmp(namespace, &element("a"))],
        files![encrypted_copy(&blank, ""), xmp(namespace, &(element(" ") + &of_placed_image))],
    )
}

fn claimed(oracle: &'static str, namespace: &str, name: &str) -> Case {
    let element = format!("<n:{name}>1</n:{name}>");
    let in_comment = xmp(namespace, &format!("<!--{element}-->"));
    let zeros = files![xmp("urn:other", &element), in_comment, xmp(namespace, "<broken")];
    (
        oracle,
        files![xmp(namespace, &element)],
        zeros,
        files![xmp(namespace, &format!("<broken{element}"))],
    )
}

/// Returns a case with one set of the catalog's keys for each answer.
fn declared(oracle: &'static str, one: &str, zero: &str) -> Case {
    case(oracle, files![catalog(one)], files![catalog(zero), updated(catalog(one))])
}

/// Returns a PDF with an upright A4 page, and a second page with the keys.
fn second_page(keys: &str) -> Vec<u8> {
    let second = format!("<</Type/Page/Parent 2 0 R{keys}>>");
    replaced(&objects("", &[&second]), "/Count 1/Kids[7 0 R ]", "/Kids[7 0 R 9 0 R   ]")
}

pub(super) fn cases() -> Vec<Case> {
    [metadata(), declarations(), page_tree(), tags()].concat()
}

fn metadata() -> Vec<Case> {
    let invoice = "urn:factur-x:pdfa:CrossIndustryDocument:invoice:1p0#";
    vec![
        recorded("pdf.has-title", "Title", DUBLIN_CORE, "title"),
        recorded("pdf.has-author", "Author", DUBLIN_CORE, "creator"),
        recorded("pdf.has-subject", "Subject", DUBLIN_CORE, "description"),
        recorded("pdf.has-creator-tool", "Creator", XMP_BASIC, "CreatorTool"),
        recorded("pdf.has-producer", "Producer", "http://ns.adobe.com/pdf/1.3/", "Producer"),
        recorded("pdf.has-creation-date", "CreationDate", XMP_BASIC, "CreateDate"),
        recorded("pdf.has-modification-date", "ModDate", XMP_BASIC, "ModifyDate"),
        recorded(
            "pdf.claims-pdfx",
            "GTS_PDFXVersion",
            "http://www.npes.org/pdfx/ns/id/",
            "GTS_PDFXVersion",
        ),
        claimed("pdf.claims-pdfua", "http://www.aiim.org/pdfua/ns/id/", "part"),
        claimed("pdf.claims-facturx", invoice, "ConformanceLevel"),
        case(
            "pdf.has-custom-info-key",
            files![info("/Company()")],
            files![info("/Trapped/True/A null")],
        ),
        case("pdf.has-xmp-metadata", files![xmp("", "<broken")], files![page("/Metadata 6 0 R")]),
        declared("pdf.declares-language", "/Lang(en)", "/Lang()"),
    ]
}

fn declarations() -> Vec<Case> {
    let layers = |defaults: &str| {
        objects(&format!("/OCProperties<</OCGs[9 0 R]/D<<{defaults}>>>>"), &["<</Type/OCG>>"])
    };
    let attached = catalog("/AF[<</EF<</F 6 0 R>>>>]");
    vec![
        declared("pdf.has-outline", "/Outlines<</First<<>>>>", "/Outlines<</Count 0>>"),
        declared("pdf.has-page-labels", "/PageLabels<</Nums[0<</S/r>>]>>", "/PageLabels null"),
        declared(
            "pdf.has-viewer-preferences",
            "/ViewerPreferences<</A true>>",
            "/ViewerPreferences<<>>",
        ),
        declared("pdf.opens-fullscreen", "/PageMode/Full#53creen", "/PageMode/UseNone"),
        declared("pdf.has-output-intent", "/OutputIntents[<<>>]", "/OutputIntents[]"),
        declared(
            "pdf.has-optional-content",
            "/OCProperties<</OCGs[<<>>]>>",
            "/OCProperties<</OCGs[]>>",
        ),
        declared("pdf.is-portfolio", "/Collection<<>>", "/PageMode/UseAttachments"),
        declared("pdf.has-associated-files", "/AF[<<>>]", "/AF[]"),
        case(
            "pdf.has-named-destinations",
            files![
                catalog("/Dests<</A[]>>"),
                catalog("/Names<</Dests<</Kids[<</Names[(a)[]]>>]>>>>")
            ],
            files![objects("/Dests<<>>/Names<</Dests 9 0 R>>", &["<</Kids[9 0 R]/Names[]>>"])],
        ),
        case(
            "pdf.has-piece-info",
            files![catalog("/PieceInfo<<>>"), page("/PieceInfo<<>>")],
            files![page("/PieceInfo null")],
        ),
        case(
            "pdf.has-hidden-layer",
            files![layers("/OFF[9 0 R]"), layers("/BaseState/OFF")],
            files![layers("/OFF[]"), layers("/BaseState/OFF/ON[9 0 R]")],
        ),
        case(
            "pdf.has-embedded-file",
            files![attached, objects("", &[&stream("/Type/EmbeddedFile", "a")])],
            files![
                updated(attached.clone()),
                catalog("/Names<</EmbeddedFiles<</Names[]>>>>/AF[<</F(a)>>]")
            ],
        ),
    ]
}

fn page_tree() -> Vec<Case> {
    let on_its_side = second_page("/MediaBox[0 0 842 595]");
    vec![
        case("pdf.single-page", files![PDF.bytes()], files![second_page("")]),
        case("pdf.over-100-pages", files![pages(&[""; 101])], files![pages(&[""; 100])]),
        case(
            "pdf.has-page-larger-than-a3",
            files![
                page("/MediaBox[0 0 10 1195]"),
                page("/MediaBox[0 0 850 850]"),
                page("/UserUnit 2")
            ],
            files![
                page("/MediaBox[0 0 1192 843]"),
                page("/MediaBox[0 0 2000 2000]/CropBox[0 0 9 9]")
            ],
        ),
        case(
            "pdf.has-mixed-page-sizes",
            files![second_page("/CropBox[0 0 590 842]")],
            files![on_its_side, second_page("/MediaBox[0 0 596 841]")],
        ),
        case(
            "pdf.has-mixed-orientation",
            files![on_its_side, second_page("/Rotate -90")],
            files![
                second_page("/MediaBox[0 0 842 595]/Rotate 90"),
                second_page("/CropBox[0 0 9 9]")
            ],
        ),
        case(
            "pdf.has-cropped-page",
            files![page("/CropBox[4 0 595 842]")],
            files![page("/CropBox[2 -9 900 900]"), page("/CropBox[0 0 0 0]")],
        ),
        case(
            "pdf.has-bleed-box",
            files![second_page("/BleedBox[0 0 9 9]")],
            files![page("/TrimBox[0 0 9 9]")],
        ),
        case("pdf.has-thumbnails", files![page("/Thumb 3 0 R")], files![page("/Thumb null")]),
        case(
            "pdf.has-page-transition",
            files![page("/Trans<<>>"), page("/Dur 2")],
            files![catalog("/Dur 2")],
        ),
    ]
}

fn tags() -> Vec<Case> {
    let tree = |element: &str| {
        let roles = "/RoleMap<</Photo/Picture/Picture/Figure/Loop/Loop>>";
        catalog(&format!("/StructTreeRoot<<{roles}/K[<</S/Sect/K[0<<{element}>>]>>]>>"))
    };
    vec![
        case(
            "pdf.is-tagged",
            files![catalog("/MarkInfo<</Marked true>>/StructTreeRoot<<>>")],
            files![catalog("/MarkInfo<</Marked true>>"), tree("")],
        ),
        case(
            "pdf.has-figure-without-alt",
            files![
                tree("/S/Figure"),
                tree("/S/Photo"),
                tree("/S/img/NS<</RoleMapNS<</img[/Figure<<>>]>>>>")
            ],
            files![tree("/S/Photo/Alt(a)"), tree("/S/Figure/ActualText(a)"), tree("/S/Loop")],
        ),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}
