//! OAuth 2.1 as MCP uses it: the authorization code flow with PKCE, and refreshing. Every request
//! blocks.

mod authorization;
mod challenge;
mod discovery;
mod error;
mod options;
mod registration;
mod resource_server;
pub(crate) mod token_endpoint;
mod tokens;

pub use self::authorization::Authorization;
pub use self::challenge::Challenge;
pub use self::error::{Error, Refusal, UrlRole, Violation};
pub use self::options::LoginOptions;
pub use self::resource_server::ResourceServer;
pub use self::tokens::{Login, Tokens};
