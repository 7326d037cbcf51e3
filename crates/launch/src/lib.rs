//! From a stored entry to a running, confined process. Every extension and every package
//! install starts here.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod account;
mod admit;
mod controls;
mod denials;
mod elf;
mod env_file;
mod environment;
mod error;
mod executables;
mod file_access;
mod footing;
#[doc(hidden)]
pub mod for_fuzzing;
mod grant_notes;
mod guarded;
mod hash_seed;
mod home;
mod in_house;
mod interpreter;
mod java;
mod known_as;
mod known_secrets;
mod labels;
mod launch;
mod links;
mod network;
pub mod oracle;
pub mod own_program;
mod path_caps;
mod path_risks;
mod pin;
mod plan;
mod plugin;
mod prepare;
mod preview;
pub mod program;
mod protected;
mod references;
mod running;
mod runs_later;
pub mod runtimes;
mod secrets;
mod served_names;
mod shebang;
mod socket_address;
mod sockets;
mod source;
mod traffic;
mod typed;
mod typed_protect;
mod user;
mod workspaces;
mod worktree;
mod writable;

pub use account::Account;
pub use denials::{Argument, Denials, Failure, FailureKind};
pub use env_file::{MAX_ENV_FILE_BYTES, parse_env_file};
pub use environment::CERTIFICATE_VARIABLES;
pub use error::{BindingError, Error, WorkspaceError};
pub use footing::{Change, Footing, Stale};
pub use grant_notes::notes_on_grants;
pub use guarded::{check_workspace, is_guarded};
pub use home::replace_through_no_link;
pub use known_secrets::redactor_for_all;
pub use launch::{Launch, PackageManagerRun};
pub use plugin::{
    Ending as PluginEnding, PluginCommand, PluginFailure, PluginLaunch, PluginOutcome,
};
pub use preview::Preview;
pub use references::FilledEndpoint;
pub use running::{Cleared, Ended, Pipes, Running};
pub use secrets::Secrets;
pub use socket_address::with_socket_address;
pub use source::AddressCheck;
pub use stockade_egress::RENEW_AFTER;
#[cfg(target_os = "macos")]
pub use stockade_sandbox::arguments_and_variables;
pub use stockade_sandbox::{
    Control, Exit, KillHandle, Namespaces, PeerCredentials, Report, Scratch, State, Support,
    forbid_dumps, is_always_readable, is_inside_a_tree, memory_bytes, namespace_failure,
    open_beneath, raise_descriptor_limit, release_free_memory, release_mapped_code, remove_tree,
    stdio_peer_name, tree_memory_bytes, widen_pipe,
};
pub use traffic::{HostsSeen, ReachedHosts, Traffic};
pub use typed::typed_grants;
pub use typed_protect::typed_protections;
pub use user::{UNSET_VALUE, UserContext};
pub use workspaces::{NotServedHere, check_served_here, in_own_workspace, workspaces_in_worktree};
