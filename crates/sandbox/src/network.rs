//! The levels of network access.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Network {
    #[default]
    None,
    /// The owner makes the program's TCP connections, and answers the program's DNS lookups.
    Relayed,
    /// The program may send IP traffic to any address. This machine's Unix sockets stay closed.
    Full,
}
