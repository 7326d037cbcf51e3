//! Puts a `server.json`'s `runtimeHint`, `runtimeArguments` and package together.

use serde_json::Value;
use stockade_document::Problem;
use stockade_manifest::runner::{Invocation, Unlockable};
use stockade_types::package::{Ecosystem, Package};

use super::arguments;
use crate::forms::answers::Answers;
use crate::forms::json::text;
use crate::forms::runner;
use crate::{Error, FormError};

/// The hints that mean no more than "a Node package" or "a Python package".
const NODE_HINTS: &[&str] = &["", "npx", "npm", "node", "nodejs", "pnpm", "pnpx", "yarn"];
const PYTHON_HINTS: &[&str] = &["", "uvx", "uv", "python", "python3", "pip", "pipx"];

/// Returns the runner, its options and the package: all that comes before the `packageArguments`.
pub(super) fn runner_words(
    listed: &Value,
    answers: &mut Answers<'_>,
) -> Result<Vec<String>, Error> {
    let (ecosystem, runner, usual_hints) = if listed["registryType"] == "npm" {
        (Ecosystem::Npm, "npx", NODE_HINTS)
    } else {
        (Ecosystem::Pypi, "uvx", PYTHON_HINTS)
    };
    let hint = text(&listed["runtimeHint"]);
    if !usual_hints.contains(&hint.as_str()) {
        answers.warn(format!("it suggests `{hint}`, and is installed as `{runner}` would"));
    }
    let package = listed_package(ecosystem, listed)?;
    let mut words = vec![runner.to_owned()];
    words.extend(arguments::words(&listed["runtimeArguments"], answers)?);

    // Some publishers name the command, or the package once more, among the runtime's arguments.
    if matches!(runner::read(&words), Err(FormError::Unlockable(Unlockable::NoPackage))) {
        let identifier = text(&listed["identifier"]);
        words.push(if ecosystem == Ecosystem::Npm { package.name.clone() } else { identifier });
    }
    let invocation = runner::read(&words)?;
    match invocation.package() {
        Some(named) if named.name == package.name => {
            let version = if named.is_exact() { &named.version } else { &package.version };
            let pinned = named.at(version.as_deref().or(named.version.as_deref()));
            Ok(rewritten(runner, &invocation, &pinned))
        }
        _ if invocation.bin.is_some() => {
            answers.warn(format!("it lists {package}, but its runner takes {}", invocation.spec));
            Ok(words)
        }
        _ => Err(FormError::StrayRuntimeArgument(invocation.operand).into()),
    }
}

fn listed_package(ecosystem: Ecosystem, listed: &Value) -> Result<Package, Problem> {
    let mut package = Package::parse(ecosystem, &text(&listed["identifier"]))?;
    let version = text(&listed["version"]);
    if !version.is_empty() && version != "latest" {
        package = package.at(Some(&version));
    }
    // Parsing again checks the version, which could otherwise be a path or an address.
    Package::parse(ecosystem, &package.requirement())
}

/// Writes the command line again, with `package` in the place of its own.
fn rewritten(runner: &str, invocation: &Invocation, package: &Package) -> Vec<String> {
    let (from, with) = match package.ecosystem {
        Ecosystem::Npm => ("--package", "--package"),
        Ecosystem::Pypi => ("--from", "--with"),
    };
    let options = &invocation.options;
    let mut words = vec![runner.to_owned()];
    words.extend(options.flags.iter().cloned());
    words.extend(options.python.iter().map(|python| format!("--python={python}")));
    if invocation.bin.is_some() {
        words.push(format!("{from}={}", package.requirement()));
    }
    words.extend(options.with.iter().map(|further| format!("{with}={further}")));
    words.push(match &invocation.bin {
        // A scope is no part of a command's name.
        Some(bin) if *bin == package.name => package.base_name().to_owned(),
        Some(bin) => bin.clone(),
        None => package.requirement(),
    });
    words.extend(invocation.args.iter().cloned());
    words
}
