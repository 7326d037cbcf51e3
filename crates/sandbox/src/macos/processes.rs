//! Facts about other processes. Without `/proc`, only the parent is known.

/// Names the process that has started this one.
pub fn stdio_peer_name() -> String {
    std::os::unix::process::parent_id().to_string()
}

/// This cannot be told here.
pub fn is_inside_a_tree(_process: u32) -> bool {
    false
}

pub fn memory_bytes(_process: u32) -> Option<u64> {
    None
}

pub fn tree_memory_bytes(_root: u32) -> Option<u64> {
    None
}
