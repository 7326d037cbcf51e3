//! A PDF's fonts, images, colours and graphics states.

use super::{case, objects, page, pages, replaced, stream};
use crate::oracles::bundled::{Case, check};
use crate::oracles::fixtures::{PDF, Pdf};

/// Returns a PDF with a stream as object 9, and an ICC profile for CMYK as object 10.
fn with_stream(keys: &str) -> Vec<u8> {
    objects("", &[&stream(keys, "a"), &stream("/N 4", "")])
}

fn image(keys: &str) -> Vec<u8> {
    with_stream(&format!("/Subtype/Image{keys}"))
}

fn filter(oracle: &'static str, name: &str) -> Case {
    let ones =
        files![image(&format!("/Filter/{name}")), image(&format!("/Filter[/FlateDecode/{name}]"))];
    case(oracle, ones, files![image(&format!("/Filter/DCTDecode/Name/{name}"))])
}

fn resources(keys: &str) -> Vec<u8> {
    page(&format!("/Resources<<{keys}>>"))
}

fn state(keys: &str) -> Vec<u8> {
    resources(&format!("/ExtGState<</A<<{keys}>>>>"))
}

/// Returns a PDF with the font, and without the composite font that every fixture has.
fn font(keys: &str) -> Vec<u8> {
    replaced(&objects("", &[&format!("<</Type/Font{keys}>>")]), "/Type0", "/Other")
}

pub(super) fn cases() -> Vec<Case> {
    [fonts(), images(), colours()].concat()
}

fn fonts() -> Vec<Case> {
    let in_form = Pdf {
        page: "/Resources<</XObject<</A 9 0 R>>>>",
        objects: &[&stream("/Subtype/Form/Resources<</Font<</A<<>>>>/XObject<</A 9 0 R>>>>", "")],
        ..PDF
    };
    vec![
        case(
            "pdf.lists-unembedded-font",
            files![PDF.bytes(), in_form.bytes()],
            files![resources(
                "/Font<</A<</FontDescriptor<</FontFile2 3 0 R>>>>/B<</Subtype/Type3>>>>"
            )],
        ),
        case("pdf.has-cid-font", files![font("/Subtype/Type0")], files![font("/Subtype/Type3")]),
        case("pdf.has-type3-font", files![font("/Subtype/Type3")], files![font("/Subtype/Type0")]),
        case(
            "pdf.has-font-without-tounicode",
            files![font("/Subtype/Type0"), font("/Subtype/TrueType/Encoding<</Differences[]>>")],
            files![
                font("/Subtype/Type0/ToUnicode 6 0 R"),
                font("/Subtype/CIDFontType2"),
                font("/Subtype/Type1/Encoding<</BaseEncoding/MacRomanEncoding>>")
            ],
        ),
    ]
}

fn images() -> Vec<Case> {
    let drawing = |content| {
        let page = "/Resources<</XObject<</Image 9 0 R/Form 10 0 R>>>>";
        let objects = [&*stream("/Subtype/Image", "a"), &stream("/Subtype/Form", "/Image Do")];
        Pdf { page, contents: &[content], objects: &objects, ..PDF }.bytes()
    };
    vec![
        case(
            "pdf.has-image",
            files![
                drawing("/Image Do"),
                drawing("/Form Do"),
                pages(&["BI/W 1/H 1/BPC 8/CS/G ID x EI"])
            ],
            files![drawing("% /Image Do"), drawing("BT(BI)Tj ET/Undefined Do")],
        ),
        case(
            "pdf.has-cmyk-image",
            files![image("/ColorSpace/DeviceCMYK"), image("/ColorSpace[/ICCBased 10 0 R]")],
            files![image("/ColorSpace[/ICCBased 6 0 R]"), with_stream("/ColorSpace/DeviceCMYK")],
        ),
        filter("pdf.has-ccitt-image", "CCITTFaxDecode"),
        filter("pdf.has-jbig2-image", "JBIG2Decode"),
        filter("pdf.has-jpeg2000-image", "JPXDecode"),
        filter("pdf.has-lzw-stream", "LZWDecode"),
        case(
            "pdf.has-postscript-xobject",
            files![with_stream("/Subtype/PS"), with_stream("/Subtype/Form/Subtype2/PS")],
            files![image("/Subtype2/PS")],
        ),
    ]
}

fn colours() -> Vec<Case> {
    let space = |space: &str| resources(&format!("/ColorSpace<</A{space}>>"));
    vec![
        case(
            "pdf.has-icc-color-space",
            files![space("[/Indexed[/ICCBased 6 0 R]0(a)]")],
            files![space("[/CalRGB<<>>]"), page("/Words[/ICCBased/Words]")],
        ),
        case(
            "pdf.has-spot-color",
            files![
                space("[/Separation/Gold/DeviceRGB<<>>]"),
                space("[/DeviceN[/Gold]/DeviceRGB<<>>]")
            ],
            files![space("[/Indexed/DeviceRGB 0(a)]"), page("/Words[/Separation]")],
        ),
        case(
            "pdf.has-overprint",
            files![
                state("/op true"),
                resources("/Pattern<</A<</PatternType 2/ExtGState<</OP true>>>>>>")
            ],
            files![state("/OP false/OPM 1"), page("/OP true")],
        ),
        case(
            "pdf.has-transparency",
            files![
                state("/ca .5"),
                state("/CA 0"),
                state("/BM[/Multiply]"),
                state("/SMask<<>>"),
                image("/SMask 3 0 R")
            ],
            files![state("/ca 1/SMask/None/BM/Normal"), page("/Group<</S/Transparency>>/CA .5")],
        ),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}
