//! Plans how the servers that clients list become addons. Planning runs no server.
//!
//! Each entry is first read as a `Recipe`, which is the same for every client. Entries with equal
//! recipes become one [`Move`]. An entry that is [`Unmovable`] becomes a [`Stay`].

mod browser;
mod container;
mod description;
mod downloads;
mod folder;
mod grants;
mod home_files;
mod listed;
mod local;
mod memory;
mod moves;
mod naming;
mod needs;
mod npm_installs;
mod own_code;
mod plan;
mod read;
mod recipe;
mod runner;
mod settings;
mod supplied;
mod surroundings;
mod timeouts;
mod unmovable;
mod uv_run;

pub use self::home_files::give_git_identity;
pub use self::memory::memory_copies;
pub use self::moves::Move;
pub use self::plan::{Plan, Stay};
pub use self::read::identity_without_io;
pub(crate) use self::read::secrets_without_io;
pub use self::surroundings::is_usual_variable;
pub use self::unmovable::Unmovable;
