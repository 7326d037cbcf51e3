//! Bounded reads and atomic, private writes.

mod follower;
mod paths;
mod read;
mod write;

pub use self::follower::Follower;
pub use self::paths::{entries, resolve};
pub use self::read::{
    MAX_FILE_BYTES, open_regular, parse_if_present, read, read_if_present, read_json,
};
pub use self::write::{
    create_private_dir, remove_if_present, write, write_json, write_keeping_mode, write_public,
};
