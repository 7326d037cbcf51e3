//! Starts a daemon by a double fork, so that a test can check that the daemon ends with its addon.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io, thread};

use crate::flags::has_flag;
use crate::output::print;

/// The flag that both processes of the double fork get.
pub(crate) const FLAG: &str = "--linger";

/// Returns the daemon's process id.
pub(crate) fn start() -> io::Result<String> {
    let output = command("--fork").output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs as either process. The first starts the daemon, prints the daemon's id and exits.
pub(crate) fn run() {
    if has_flag("--fork") {
        rustix::process::setsid().unwrap();
        #[allow(clippy::zombie_processes, reason = "the daemon is meant to be orphaned")]
        let daemon = command("--stay").stdout(Stdio::null()).spawn().unwrap();
        print(daemon.id().to_string().as_bytes());
    } else {
        thread::sleep(Duration::from_secs(120));
    }
}

fn command(role: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([FLAG, role]).stdin(Stdio::null()).stderr(Stdio::null());
    command
}
