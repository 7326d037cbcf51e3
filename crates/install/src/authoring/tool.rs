//! Runs one of the author's own tools, unconfined.

use std::io;
use std::process::Command;

use super::AuthoringError;

/// Runs a tool to its end. The tool's output is only progress, so it all goes to standard error.
pub(super) fn run_tool(command: &mut Command) -> Result<(), AuthoringError> {
    let program = command.get_program().to_string_lossy().into_owned();
    match command.stdout(io::stderr()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => Err(AuthoringError::ToolFailed(program)),
        Err(source) => Err(AuthoringError::NoTool { program, source }),
    }
}
