//! Operations on plugins, and queries about them.

mod fire;
mod info;
mod install;
mod manage;

pub use self::fire::{Firing, HookResult, RunHook, Step};
pub use self::info::{
    HookUsers, Info, Listed, Listing, Status, hooks, info, list, masked_command_line, names,
};
pub use self::install::{Destination, Install, InstallReview};
pub use self::manage::{Enabling, Remove, SetEnabled};
