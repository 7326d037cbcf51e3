//! Sources that ask the user for values: a `server.json`, and an MCPB bundle.
//!
//! Such a source is loaded as a [`Form`]. Filling the form in with the user's answers gives the
//! manifest its command or its address.

mod answers;
pub(crate) mod bundle;
mod form;
mod input;
pub(crate) mod json;
pub(crate) mod listing;
mod runner;
mod substitute;

pub(crate) use self::answers::check_inputs_known;
pub(crate) use self::form::{Filled, Form, UnfetchedBundle};
pub use self::input::Input;
pub(crate) use self::runner::check_python_is_version;
