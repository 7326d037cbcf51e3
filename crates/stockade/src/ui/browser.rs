//! Opens an address in the user's browser.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::{env, thread};

/// Whether a browser is named, or there is a screen for the default one.
pub(crate) fn has_browser() -> bool {
    let signs = ["BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"];
    cfg!(target_os = "macos") || signs.into_iter().any(|name| variable(name).is_some())
}

/// The address is on the screen, so a browser that does not start is no failure.
pub(crate) fn open_browser(url: &str) {
    let default = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut command = Command::new(variable("BROWSER").unwrap_or(default.into()));
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // In Stockade's group, a browser that this starts would be ended by the same Ctrl-C.
    command.process_group(0);
    thread::spawn(move || command.status());
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}
