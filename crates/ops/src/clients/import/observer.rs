//! What a front end does while an import runs.

use crate::addons::{Guide, Installed};
use crate::clients::config::FileEdit;
use crate::context::Ops;
use crate::error::Error;

pub trait Observer {
    fn guide(&self) -> &dyn Guide;

    fn installed(&self, installed: &Installed);

    /// A remote addon wants a login, which the front end may now take the user through.
    fn prompt_for_login(&self, ops: &Ops, addon: &str) -> Result<Login, Error>;

    fn file_updated(&self, edit: &FileEdit);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Login {
    Done,
    Skipped,
}
