//! The console of locked files: its sources, its approvers, and the ways to reach it.
//!
//! The console logs plans and decisions itself, so deciding a plan is no operation here.

mod approvers;
mod budget;
mod connect;
mod oracle_list;
mod server;
mod sources;
mod tools;

pub use stockade_console::approval::Approver;
pub use stockade_console::{
    Client, Code, Error as ConsoleError, Event, FileState, OwnersAnswer, Requester, Terms, Ticket,
    Verdict, protocol,
};

pub use self::approvers::{
    ApprovedKey, CreateKey, KeyCreated, Passphrase, SetApprover, default_approver_name,
};
pub use self::budget::{Budget, ResetBudget, budget, budgets};
pub use self::connect::{EncryptedApprover, agent_client};
pub use self::server::{Details, Overview, PreparedConsole, RunningConsole};
pub use self::sources::{AddSource, RemoveSource, sources};
pub(crate) use self::tools::LockedTools;
pub use self::tools::refusal_for_agent;
