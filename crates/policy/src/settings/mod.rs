//! The keys of `config get` and `config set`, each with the direction in which it is looser.

mod direction;
mod in_force;
mod table;
#[cfg(test)]
mod tests;
mod value;

pub use self::direction::Direction;
pub use self::in_force::in_force;
pub use self::table::{ENTRY_PREFIX, Setting, all, find};
pub use self::value::Value;
