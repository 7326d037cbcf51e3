//! A team's addons as one file, which `addon export` writes and `addon apply` reads. A project's
//! `stockade.lock` is such a file.
//!
//! ```text
//! entry ─describe→ TeamAddon ─render→ file ─read→ TeamAddon ─draft→ Candidate
//! ```

mod addon;
mod compare;
mod conflict;
mod describe;
mod draft;
mod file;
mod package;
mod places;
mod programs;
mod project;
mod render;
mod scope;
mod secrets;
mod settings;
mod uv;

pub use self::addon::TeamAddon;
pub use self::describe::Described;
pub use self::file::{AddonTable, TeamFile, locked_names};
pub use self::places::Places;
pub use self::programs::is_users_interpreter;
pub use self::project::{
    LOCK_FILE, can_be_project, lock_path, project_folder, shared_project_folder,
};
pub use self::render::{LOCK_HEADING, render_team};
pub use self::scope::{is_projects_own, is_served_in};
pub use self::secrets::ClearSecrets;
pub use self::uv::folder_to_sync;
