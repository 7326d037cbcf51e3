//! A bundle that has no code of its own, and starts a package with `npx` or `uvx`. Confined, the
//! runner could download nothing, so the package is installed instead.

use std::fs::File;

use serde_json::Value;
use stockade_launch::runtimes::RuntimeKind;
use stockade_manifest::runner::{self, Invocation};
use stockade_manifest::transport::LocalCommand;
use stockade_types::package::Ecosystem;

use super::placeholders::FOLDER_PLACEHOLDER;
use super::{archive, runtimes};
use crate::Error;
use crate::forms::answers::Answers;
use crate::packages::interpreters::fitting_node;

/// Whether the command is a runner's, and needs none of the bundle's files.
pub(super) fn is_all_it_does(manifest: &Value, command: &LocalCommand, file: &File) -> bool {
    let words: Vec<_> = command.words().collect();
    let names_own_files = manifest["server"]["mcp_config"].to_string().contains(FOLDER_PLACEHOLDER);
    if runner::split(&words).is_none() || names_own_files {
        return false;
    }
    // In the bundle's folder, these would decide which package the runner means.
    let mut own_files = vec![".npmrc".to_owned()];
    if let Some(invocation) = Invocation::parse(&words) {
        own_files.push(format!("node_modules/.bin/{}", invocation.operand));
        let package = invocation.package();
        own_files.extend(package.map(|named| format!("node_modules/{}/package.json", named.name)));
    }
    own_files.iter().all(|name| archive::read_start(file, name, 1).is_empty())
}

/// Checks the runner's arguments, and has it use an interpreter that the manifest allows.
pub(super) fn prepare(
    manifest: &Value,
    command: &mut LocalCommand,
    answers: &mut Answers<'_>,
) -> Result<(), Error> {
    let user = answers.user;
    let words: Vec<_> = command.words().map(str::to_owned).collect();
    let invocation = crate::forms::runner::read(&words)?;
    let options = answers.package_options();
    if invocation.runner.ecosystem() == Ecosystem::Npm {
        if let Some(range) = runtimes::node_range(manifest).filter(|_| !options.ignore_engines) {
            let node = fitting_node(user, range)?;
            let is_usual =
                RuntimeKind::Node.first_on_path(user).is_some_and(|usual| usual.path == node.path);
            options.tool_folders =
                node.path.parent().filter(|_| !is_usual).map(Into::into).into_iter().collect();
        }
    } else if invocation.options.python.is_none()
        && let Some(specifier) = runtimes::python_specifier(manifest, user)?
    {
        let all: Vec<_> = command.words().collect();
        let own_words = runner::split(&all).map_or(0, |(_, rest)| command.args.len() - rest.len());
        command.args.insert(own_words, format!("--python={specifier}"));
    }
    Ok(())
}
