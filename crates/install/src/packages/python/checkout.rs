//! Builds a wheel from the Python package in a git checkout.

use std::path::{Path, PathBuf};

use serde_json::Value;
use stockade_document::Document;
use stockade_store::Error as StoreError;
use stockade_types::package::normal_pypi_name;

use super::dist_info::name_in;
use super::environment::Environment;
use super::{pip, uv};
use crate::packages::git::{BUILT, Checkout};
use crate::packages::request::PackageRequest;
use crate::packages::settings::read_text_or_empty;
use crate::{Error, PackageError};

/// Returns the wheel, which is in `folder`. `extras` is like `[a,b]`, or empty.
pub(super) fn build(
    environment: &mut Environment<'_>,
    request: &PackageRequest<'_>,
    checkout: &Checkout,
    extras: &str,
    folder: &Path,
) -> Result<PathBuf, Error> {
    let own = read_pyproject(&checkout.project)?;
    let project = own.value("project");
    // A member of a workspace also has the sources of the workspace's root.
    for tool in [own.value("tool"), read_pyproject(&checkout.repository())?.value("tool")] {
        if let Some(dependency) = dependency_among(&tool["uv"]["sources"], &project, extras) {
            return Err(
                PackageError::OwnSources { package: request.spec.to_string(), dependency }.into()
            );
        }
    }
    if let Some(specifier) = project["requires-python"].as_str() {
        environment.require(&specifier.replace(' ', ""))?;
    }

    let source = checkout.project.to_string_lossy();
    environment.create(checkout.folder(), |offline, manager| {
        manager.index.build(offline, |job| match &manager.uv {
            Some(uv) => uv::build_wheel(job, uv, &source, BUILT),
            None => pip::build_wheel(job, &source, BUILT),
        })
    })?;
    checkout.take_archive(request, "whl", folder)
}

fn read_pyproject(folder: &Path) -> Result<Document, Error> {
    let path = folder.join("pyproject.toml");
    Ok(Document::toml(read_text_or_empty(&path)?.as_bytes()).map_err(StoreError::invalid(&path))?)
}

/// Finds a dependency that the project takes from a source of its own. A wheel names only the
/// dependency, so an index's package of that name would be installed in its place.
fn dependency_among(sources: &Value, project: &Value, extras: &str) -> Option<String> {
    let optional = project["optional-dependencies"].as_object().into_iter().flatten();
    // An extra may depend on the project's other extras, so with any extra they all count.
    let optional = optional.filter(|_| !extras.is_empty()).map(|(_, list)| list);
    let lists = optional.chain([&project["dependencies"]]).filter_map(Value::as_array);
    let own_name = normal_pypi_name(project["name"].as_str().unwrap_or_default());
    let mut names =
        lists.flatten().filter_map(Value::as_str).map(name_in).filter(|name| *name != own_name);
    let sources: Vec<_> = sources.as_object()?.keys().map(|name| normal_pypi_name(name)).collect();
    names.find(|name| sources.contains(name))
}
