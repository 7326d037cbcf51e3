//! Splits a content stream into its operations.

use lopdf::Object;
use lopdf::content::Content;

use crate::answer::{NoAnswer, Result};

pub(super) const MAX_FORM_DEPTH: usize = 32;

/// `lopdf` ends without an error at a token that it cannot parse. This made-up operator is appended
/// to the content, and reaching it shows that nothing was left out.
const END: &str = "EndOfContent";

/// Calls `visit` with each operator and its operands, up to the first error.
pub(super) fn for_each_operation(
    mut content: Vec<u8>,
    mut visit: impl FnMut(&str, &[Object]) -> Result<()>,
) -> Result<()> {
    content.push(b'\n');
    content.extend(END.as_bytes());
    let mut is_at_end = false;
    for operation in Content::decode_iter(&content) {
        let operation = operation?;
        is_at_end = operation.operator == END;
        visit(&operation.operator, &operation.operands)?;
    }
    if is_at_end { Ok(()) } else { Err(NoAnswer::Unsupported("all of a page's content")) }
}
