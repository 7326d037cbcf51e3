//! The words in a plugin's `[trust]` table.

use stockade_document::choices;

use crate::model::{Network, Permissions, Variables, WHOLE_DISK};

choices! {
    /// One word of `trust.permissions`. Reports list the words in the order of the variants.
    PluginPermission { Network = "network", FsWrite = "fs_write", EnvPassthrough = "env_passthrough" }
}

impl PluginPermission {
    /// What a plugin with these words may do. The plugin format lets every plugin read the disk.
    pub fn combine(declared: &[Self]) -> Permissions {
        let mut permissions = Permissions::default();
        if declared.contains(&Self::FsWrite) {
            permissions.write.push(WHOLE_DISK.to_owned());
        } else {
            permissions.read.push(WHOLE_DISK.to_owned());
        }
        if declared.contains(&Self::Network) {
            permissions.network = Network::Any;
        }
        if declared.contains(&Self::EnvPassthrough) {
            permissions.variables = Variables::All;
        }
        permissions
    }
}
