//! The questions about how a PDF is built, by subject.

mod actions;
mod annotations;
mod catalog;
mod encryption;
mod file;
mod forms;
mod graphics;
mod metadata;
mod pages;
mod tags;

pub(crate) use self::actions::ACTIONS;
pub(crate) use self::annotations::ANNOTATIONS;
pub(crate) use self::catalog::CATALOG;
pub(crate) use self::encryption::ENCRYPTION;
pub(crate) use self::file::FILE;
pub(crate) use self::forms::FORMS;
pub(crate) use self::graphics::GRAPHICS;
pub(crate) use self::metadata::METADATA;
pub(crate) use self::pages::PAGES;
pub(crate) use self::tags::TAGS;
