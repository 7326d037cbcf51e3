//! Writes an addon's manifest, or a plugin, to start from.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use stockade_manifest::addon::FILE_NAMES;
use stockade_manifest::plugin::FILE_NAME;
use stockade_manifest::transport::TransportKind;
use stockade_store::{Error as StoreError, file};
use stockade_types::{check_name, slug};

use crate::context::Ops;
use crate::error::Error;

pub const PLUGIN_SCRIPT_NAME: &str = "hello.sh";

pub struct NewAddon {
    /// In place of the current folder's name.
    pub name: Option<String>,
    pub transport: TransportKind,
    /// Replaces an existing manifest.
    pub force: bool,
}

/// Writes the manifest in the current folder, and returns the file's name.
pub fn new_addon(ops: &Ops, addon: NewAddon) -> Result<&'static str, Error> {
    let folder = &ops.user().directory;
    let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = addon.name.unwrap_or_else(|| slug(&folder_name));
    check_name(&name)?;
    let existing = FILE_NAMES.into_iter().find(|file| folder.join(file).symlink_metadata().is_ok());
    let file_name = match existing {
        Some(existing) if addon.force => existing,
        Some(existing) => return Err(Error::ManifestExists(existing)),
        None => FILE_NAMES[0],
    };
    let transport_tables = match addon.transport {
        TransportKind::Stdio => include_str!("templates/addon-local.toml"),
        TransportKind::Http => include_str!("templates/addon-remote.toml"),
    };
    let manifest =
        [include_str!("templates/addon.toml"), transport_tables].concat().replace("NAME", &name);
    file::write_public(&folder.join(file_name), manifest.as_bytes())?;
    Ok(file_name)
}

/// Writes a working plugin in a new folder of that name.
pub fn new_plugin(ops: &Ops, name: &str) -> Result<(), Error> {
    check_name(name)?;
    let folder = ops.user().directory.join(name);
    if !file::entries(&folder).is_empty() {
        return Err(Error::FolderNotEmpty(name.to_owned()));
    }
    let manifest = include_str!("templates/plugin.toml").replace("NAME", name);
    file::write_public(&folder.join(FILE_NAME), manifest.as_bytes())?;
    let script = folder.join(PLUGIN_SCRIPT_NAME);
    file::write_public(&script, include_bytes!("templates/hello.sh"))?;
    fs::set_permissions(&script, Permissions::from_mode(0o755))
        .map_err(StoreError::io("write", &script))?;
    Ok(())
}
