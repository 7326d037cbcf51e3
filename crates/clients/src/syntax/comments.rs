//! Finds the comments that an edit removed, so that they can be put back elsewhere.

/// Returns the comments in `before` that are not in `after`. A repeated comment counts each time.
pub(super) fn lost_comments(mut before: Vec<String>, after: &[String]) -> Vec<String> {
    for kept in after {
        if let Some(index) = before.iter().position(|comment| comment == kept) {
            before.remove(index);
        }
    }
    before
}
