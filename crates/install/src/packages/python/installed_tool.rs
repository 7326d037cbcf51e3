//! Finds the tool that `uv tool install` has installed, if uvx would run that and ask no index.

use std::path::PathBuf;

use serde_json::Value;
use stockade_document::Document;
use stockade_manifest::runner::{Invocation, Runner};
use stockade_store::Error as StoreError;
use stockade_types::package::{Ecosystem, Package};

use super::dist_info::installed_version;
use super::environment::version_of;
use super::uv_indexes::role_of;
use super::uv_settings;
use crate::packages::interpreters::{PythonRequest, version_fits};
use crate::packages::settings::read_text_or_empty;
use crate::packages::{InstalledCopy, RunnerContext};
use crate::{Error, PackageError};

pub(in crate::packages) fn find(
    runner: &RunnerContext,
    invocation: &Invocation,
) -> Result<Option<InstalledCopy>, Error> {
    let Some(package) = invocation.package().filter(|_| invocation.runner == Runner::Uvx) else {
        return Ok(None);
    };
    let is_isolated = runner.variable("UV_ISOLATED").is_some_and(|variable| variable.is_on());
    let tool = tools_folder(runner).join(&package.name);
    let path = tool.join("uv-receipt.toml");
    if invocation.always_downloads || is_isolated || !path.is_file() {
        return Ok(None);
    }
    let has = |wanted: &Package| {
        installed_version(&tool, &wanted.name).filter(|version| is_wanted(wanted, version))
    };
    let Some(version) = has(package) else { return Ok(None) };
    let has_further = |text: &String| {
        Package::parse(Ecosystem::Pypi, text).is_ok_and(|further| has(&further).is_some())
    };
    let has_python =
        match invocation.options.python.as_deref().map(PythonRequest::parse).transpose()? {
            Some(PythonRequest::Versions(specifier)) => {
                version_fits(&version_of(&tool)?, &specifier)
            }
            Some(PythonRequest::Path(_)) => false,
            None => true,
        };
    if !has_python || !invocation.options.with.iter().all(has_further) {
        return Ok(None);
    }

    // uvx passes over a tool that was installed with other settings than it has now.
    let receipt = Document::toml(read_text_or_empty(&path)?.as_bytes())
        .map_err(StoreError::invalid(&path))?
        .value("tool");
    let installed_with = receipt["options"].as_object().cloned().unwrap_or_default();
    let now = uv_settings::read(runner)?.sources;
    let had_index = installed_with.keys().any(|key| role_of(key).is_some());
    if had_index && now.registries.is_empty() {
        // An older uvx runs the tool all the same, and a newer one the public package.
        return Err(PackageError::ToolFromOtherIndex.into());
    }
    let options_text = Value::Object(installed_with.clone()).to_string();
    let has_same_indexes = now
        .registries
        .iter()
        .all(|index| options_text.contains(index.address.trim_end_matches('/')));
    if !has_same_indexes || installed_with.contains_key("exclude-newer") != now.cooldown.is_some() {
        return Ok(None);
    }

    if is_only_release(&receipt) {
        return Ok(Some(InstalledCopy::Release(Package::parse(
            Ecosystem::Pypi,
            &package.at(Some(&version)).requirement(),
        )?)));
    }
    let command = tool.join("bin").join(invocation.command().unwrap_or(&package.name));
    Ok(Some(InstalledCopy::Program { command, code: tool }))
}

fn tools_folder(runner: &RunnerContext) -> PathBuf {
    let named = |name| runner.variable(name).map(|variable| runner.path(&variable.value));
    let data = named("XDG_DATA_HOME").unwrap_or_else(|| runner.user.home.join(".local/share"));
    named("UV_TOOL_DIR").unwrap_or_else(|| data.join("uv/tools"))
}

fn is_wanted(package: &Package, version: &str) -> bool {
    match &package.version {
        Some(exact) if package.is_exact() => version_fits(version, &format!("=={exact}")),
        Some(range) => version_fits(version, range),
        None => true,
    }
}

/// Whether the tool is one release from an index and nothing more, which an install can repeat.
fn is_only_release(receipt: &Value) -> bool {
    let is_plain = |requirement: &Value| {
        requirement
            .as_object()
            .is_some_and(|keys| keys.keys().all(|key| key == "name" || key == "specifier"))
    };
    let has_more = ["constraints", "overrides", "python"].iter().any(|key| !receipt[key].is_null());
    matches!(receipt["requirements"].as_array().map(Vec::as_slice), Some([only]) if is_plain(only))
        && !has_more
}
