//! What servers have saved in their private HOMEs, and would have saved elsewhere without Stockade.
//!
//! An addon controls all that is in its HOME, so nothing here follows a link in there.

mod memory_copy;
mod saved_files;

pub use self::memory_copy::{Comparison, MEMORY_FILE, MemoryCopy};
pub use self::saved_files::{empty_parts_of_state, saved_files};
