//! What the lists of sockets, ports and protected paths have in common.

use std::fmt::Display;

use stockade_document::Problem;

/// Each item costs every launch a mount or a descriptor.
const MAX_ITEMS: usize = 128;

/// Checks that a list is not too long, and repeats nothing.
pub(crate) fn check_list<T: PartialEq + Display>(items: &[T]) -> Result<(), Problem> {
    if items.len() > MAX_ITEMS {
        return Err(Problem::new(format!("{} items are too many", items.len()))
            .with_hint(format!("list at most {MAX_ITEMS}")));
    }
    for (index, item) in items.iter().enumerate() {
        if items[..index].contains(item) {
            return Err(Problem::new(format!("`{item}` is listed twice")).with_hint("remove one"));
        }
    }
    Ok(())
}
