//! A PDF's annotations, actions, form fields and signatures.

use super::{case, catalog, objects, page};
use crate::oracles::bundled::{Case, check};
use crate::oracles::fixtures::updated;

const SIGNED: &str = "/ByteRange[0 1 2 3]/Contents<00>";

fn annotation(keys: &str) -> Vec<u8> {
    page(&format!("/Annots[null<<{keys}>>]"))
}

fn subtype(oracle: &'static str, subtype: &str) -> Case {
    let keys = format!("/Subtype/{subtype}");
    let unlisted = objects("", &[&format!("<</Type/Annot{keys}>>")]);
    case(oracle, files![annotation(&keys)], files![annotation("/Subtype/Link"), unlisted])
}

fn action(oracle: &'static str, kind: &str) -> Case {
    let chained = annotation(&format!("/A<</S/GoTo/Next[<</S/{kind}>>]>>"));
    let unused = objects("", &[&format!("<</S 10 0 R>>% {kind}"), &format!("/{kind}")]);
    let removed = updated(objects("/OpenAction 9 0 R", &[&format!("<</S/{kind}>>")]));
    let tag = catalog(&format!("/StructTreeRoot<</K<</S/{kind}/P 1 0 R/T(/S/{kind})>>>>"));
    case(oracle, files![chained, unused], files![removed, tag])
}

fn form(keys: &str) -> Vec<u8> {
    catalog(&format!("/AcroForm<<{keys}>>"))
}

/// Returns a PDF with one field that has one child.
fn field(parent: &str, child: &str) -> Vec<u8> {
    form(&format!("/Fields[<<{parent}/Kids[<<{child}>>]>>]"))
}

fn signature(keys: &str) -> Vec<u8> {
    field("/FT/Sig", &format!("/V<<{SIGNED}{keys}>>"))
}

fn signed_from(start: usize) -> Vec<u8> {
    let ending_at = |end: usize| signature(&format!("/ByteRange[{start} 10 20 {:06}]", end - 20));
    ending_at(ending_at(20).len())
}

pub(super) fn cases() -> Vec<Case> {
    [annotations_and_actions(), forms(), signatures()].concat()
}

fn annotations_and_actions() -> Vec<Case> {
    vec![
        subtype("pdf.has-markup-annotation", "Underline"),
        subtype("pdf.has-multimedia-annotation", "Screen"),
        subtype("pdf.has-3d-annotation", "3D"),
        subtype("pdf.has-redaction-annotation", "Redact"),
        case(
            "pdf.has-hidden-annotation",
            files![annotation("/F 2"), annotation("/F 36")],
            files![annotation("/F 29")],
        ),
        case(
            "pdf.annotations-lack-tab-order",
            files![annotation(""), page("/Annots[<<>>]/Tabs/R")],
            files![page("/Annots[]"), page("/Annots[<<>>]/Tabs/S")],
        ),
        action("pdf.has-launch-action", "Launch"),
        action("pdf.has-submit-action", "SubmitForm"),
        action("pdf.has-remote-goto-action", "GoToE"),
        action("pdf.has-external-link", "URI"),
        case(
            "pdf.has-auto-action",
            files![
                catalog("/OpenAction<</S/Named>>"),
                catalog("/OpenAction<</S/GoTo/Next<</S/Named>>>>"),
                catalog("/AA<</WC<<>>>>"),
                page("/AA<</O<<>>>>"),
                annotation("/AA<</PV<<>>>>")
            ],
            files![
                catalog("/OpenAction[7 0 R/Fit]/AA<<>>"),
                catalog("/OpenAction<</S/GoTo>>"),
                annotation("/AA<</U<<>>>>")
            ],
        ),
    ]
}

fn forms() -> Vec<Case> {
    let cycle = objects("/AcroForm<</Fields[9 0 R]>>", &["<</Kids[9 0 R]/Parent 9 0 R>>"]);
    vec![
        case(
            "pdf.has-form-fields",
            files![field("/FT/Tx", ""), form("/Fields[<</Parent<</FT/Ch>>>>]")],
            files![signature(""), form("/XFA 6 0 R"), cycle],
        ),
        case(
            "pdf.has-xfa",
            files![form("/XFA 6 0 R"), form("/XFA[(a)6 0 R]")],
            files![form("/XFA null")],
        ),
        case(
            "pdf.needs-appearances",
            files![form("/NeedAppearances true")],
            files![form("/NeedAppearances false")],
        ),
        case("pdf.has-calculated-field", files![form("/CO[<<>>]")], files![form("/CO[]")]),
        case(
            "pdf.has-read-only-field",
            files![field("/Ff 1", "")],
            files![field("/Ff 1", "/T(a)/Ff 2")],
        ),
        case(
            "pdf.has-required-field",
            files![field("", "/Ff 4098")],
            files![field("/Ff 4097", "/F 2")],
        ),
    ]
}

fn signatures() -> Vec<Case> {
    let unsigned = field("/FT/Sig", "");
    let two_widgets = form(&format!("/Fields[<</FT/Sig/V<<{SIGNED}>>/Kids[<<>><<>>]>>]"));
    let two_fields =
        form(&format!("/Fields[<</FT/Sig/Kids[<</V<<{SIGNED}>>>><</V<<{SIGNED}>>>>]>>]"));
    let pades = signature("/SubFilter/ETSI.CAdES.detached");
    let timestamp = signature("/SubFilter/ETSI.RFC3161");
    let usage_rights = catalog(&format!("/Perms<</UR3<<{SIGNED}>>>>"));
    vec![
        case(
            "pdf.has-unsigned-signature-field",
            files![unsigned],
            files![two_widgets, field("/FT/Tx", "")],
        ),
        case("pdf.has-signature", files![pades, timestamp], files![unsigned, usage_rights]),
        case("pdf.has-multiple-signatures", files![two_fields], files![two_widgets]),
        case("pdf.has-pades-signature", files![pades], files![timestamp]),
        case(
            "pdf.has-document-timestamp",
            files![timestamp, signature("/Type/DocTimeStamp")],
            files![pades],
        ),
        case(
            "pdf.signature-covers-whole-file",
            files![signed_from(0)],
            files![signed_from(1), [&signed_from(0)[..], b"\n"].concat(), unsigned],
        ),
        case(
            "pdf.has-certification-signature",
            files![catalog("/Perms<</DocMDP<<>>>>")],
            files![usage_rights],
        ),
        case("pdf.has-dss", files![catalog("/DSS<<>>")], files![pades]),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}
