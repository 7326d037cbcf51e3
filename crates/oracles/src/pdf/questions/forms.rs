//! Questions about a PDF's form, and the signatures in its fields. No signature is verified.

use std::ptr;

use lopdf::{Dictionary, Object};

use super::catalog::{has_dictionary, in_catalog};
use crate::answer::Result;
use crate::family::Family;
use crate::pdf::document::{Pdf, ask, has_flag};
use crate::pdf::fields::{self, Field};

const READ_ONLY_BIT: u32 = 1;
const REQUIRED_BIT: u32 = 2;

pub(crate) const FORMS: Family = Family {
    manifests: include_str!("../../../manifests/pdf-forms.toml"),
    questions: &[
        ("pdf.has-form", |file| in_form(file, has_field_or_xfa)),
        ("pdf.has-form-fields", |file| any_field(file, is_fillable)),
        ("pdf.has-xfa", |file| in_form(file, has_xfa)),
        ("pdf.needs-appearances", |file| {
            in_form(file, |pdf, form| pdf.is_true(form, b"NeedAppearances"))
        }),
        ("pdf.has-calculated-field", |file| in_form(file, has_calculation_order)),
        ("pdf.has-read-only-field", |file| has_field_flag(file, READ_ONLY_BIT)),
        ("pdf.has-required-field", |file| has_field_flag(file, REQUIRED_BIT)),
        ("pdf.has-unsigned-signature-field", |file| any_field(file, is_unsigned)),
        ("pdf.has-signature", |file| any_signature(file, |_, _| true)),
        ("pdf.has-multiple-signatures", |file| ask(file, has_multiple_signatures)),
        ("pdf.has-pades-signature", |file| any_signature(file, is_pades)),
        ("pdf.has-document-timestamp", |file| any_signature(file, is_timestamp)),
        ("pdf.signature-covers-whole-file", is_wholly_signed),
        ("pdf.has-certification-signature", |file| in_catalog(file, is_certified)),
        ("pdf.has-dss", |file| has_dictionary(file, b"DSS")),
    ],
};

fn in_form(file: &[u8], test: fn(&Pdf, &Dictionary) -> bool) -> Result<bool> {
    ask(file, |pdf| Ok(fields::form(pdf)?.is_some_and(|form| test(pdf, form))))
}

fn any_field(file: &[u8], test: impl Fn(&Field<'_>) -> bool) -> Result<bool> {
    ask(file, |pdf| pdf.any(&Field::all_in(pdf)?, |field| Ok(test(field))))
}

fn any_signature(file: &[u8], test: impl Fn(&Pdf, &Dictionary) -> bool) -> Result<bool> {
    any_field(file, |field| field.signature().is_some_and(|signature| test(field.pdf, signature)))
}

fn has_field_or_xfa(pdf: &Pdf, form: &Dictionary) -> bool {
    has_xfa(pdf, form) || !pdf.dictionaries(form, b"Fields").is_empty()
}

fn has_xfa(pdf: &Pdf, form: &Dictionary) -> bool {
    !pdf.one_or_many(form, b"XFA").is_empty()
}

fn has_calculation_order(pdf: &Pdf, form: &Dictionary) -> bool {
    !pdf.dictionaries(form, b"CO").is_empty()
}

fn is_fillable(field: &Field<'_>) -> bool {
    matches!(field.kind(), b"Btn" | b"Tx" | b"Ch")
}

fn has_field_flag(file: &[u8], bit: u32) -> Result<bool> {
    any_field(file, |field| has_flag(field.attribute(b"Ff"), bit))
}

fn is_unsigned(field: &Field<'_>) -> bool {
    field.kind() == b"Sig" && field.attribute(b"V").is_none()
}

fn has_multiple_signatures(pdf: &Pdf) -> Result<bool> {
    let fields = Field::all_in(pdf)?;
    let mut signatures = fields.iter().filter_map(Field::signature);
    let Some(first) = signatures.next() else { return Ok(false) };
    // The widgets of one field share its signature.
    Ok(signatures.any(|other| !ptr::eq(first, other)))
}

fn is_pades(pdf: &Pdf, signature: &Dictionary) -> bool {
    pdf.name(signature, b"SubFilter") == b"ETSI.CAdES.detached"
}

fn is_timestamp(pdf: &Pdf, signature: &Dictionary) -> bool {
    pdf.name(signature, b"Type") == b"DocTimeStamp"
        || pdf.name(signature, b"SubFilter") == b"ETSI.RFC3161"
}

fn is_wholly_signed(file: &[u8]) -> Result<bool> {
    any_signature(file, |pdf, signature| {
        use Object::Integer;
        // The two ranges are a start and a length each. The signature itself lies between them.
        let [Integer(0), Integer(gap_start), Integer(gap_end), Integer(rest)] =
            pdf.one_or_many(signature, b"ByteRange")[..]
        else {
            return false;
        };
        gap_start < gap_end && gap_end.checked_add(*rest) == Some(file.len() as i64)
    })
}

fn is_certified(pdf: &Pdf, catalog: &Dictionary) -> bool {
    let permissions = pdf.dictionary(catalog, b"Perms");
    permissions.is_some_and(|permissions| pdf.dictionary(permissions, b"DocMDP").is_some())
}
