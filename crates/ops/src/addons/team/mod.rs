//! Exports the installed addons to a team's file or a project's lock, and installs from those.

mod apply;
mod compare;
mod export;
mod lock;
mod notes;
mod review;

pub use self::apply::{ApplyTeam, ApprovedTeam, ApprovedTeamAddon, TeamInstalled};
pub use self::compare::{AddonState, ComparedAddon, Team};
pub use self::export::{Export, export};
pub use self::lock::{LockWritten, export_project, write_project_lock};
pub use self::review::{TeamAddonReview, VettedTeamAddon};
