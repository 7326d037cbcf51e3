//! Reads content streams, which are the programs that draw a page.
//!
//! `operations` splits a stream into operations, and `scope` says what the names in them refer to.
//! `marks` builds on both to report what a page paints, and so does `text` to read what it says.

mod marks;
mod operations;
mod paint;
mod scope;

pub(super) use self::marks::{Mark, any_mark, draws_image, for_each_mark};
pub(super) use self::operations::any_operation;
pub(super) use self::scope::{Scope, XObject, form_matrix};
