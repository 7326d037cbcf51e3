//! Splits a content stream into its operations.

use lopdf::Object;
use lopdf::content::Content;

use crate::answer::{NoAnswer, Result};
use crate::pdf::spelling::respell;

/// `lopdf` ends without an error at a token that it cannot parse. This made-up operator is appended
/// to the content, and reaching it shows that nothing was left out.
const END: &str = "EndOfContent";

/// Calls `test` with each operator and its operands, until one passes. The content after that is
/// not read, so damage there is no error.
pub(in crate::pdf) fn any_operation(
    mut content: Vec<u8>,
    mut test: impl FnMut(&str, &[Object]) -> Result<bool>,
) -> Result<bool> {
    content.push(b'\n');
    content.extend(END.as_bytes());
    let mut tested = 0;
    // Nearly all content can be parsed as it is, so it is respelled only when the parser stops.
    for is_respelled in [false, true] {
        if is_respelled {
            content = respell(&content);
        }
        let mut is_at_end = false;
        for operation in Content::decode_iter(&content).skip(tested) {
            let operation = operation?;
            if test(&operation.operator, &operation.operands)? {
                return Ok(true);
            }
            is_at_end = operation.operator == END;
            tested += 1;
        }
        if is_at_end {
            return Ok(false);
        }
    }
    Err(NoAnswer::Damaged)
}
