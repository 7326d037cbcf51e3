//! Chooses an installed Node or Python that fits what a package asks for.

use std::path::PathBuf;

use pep440_rs::{Version, VersionSpecifiers};
use stockade_launch::UserContext;
use stockade_launch::runtimes::{Runtime, RuntimeKind, find_node};

use crate::PackageError;

/// What `--python` asks for.
pub(crate) enum PythonRequest {
    Path(PathBuf),
    /// A specifier such as `==3.12.*`. An empty one fits every version.
    Versions(String),
}

impl PythonRequest {
    /// Reads uv's spellings. A bare name is no request, since uv would run whatever has that name.
    pub(crate) fn parse(text: &str) -> Result<Self, PackageError> {
        if text.contains('/') {
            return Ok(Self::Path(text.into()));
        }
        let version = ["cpython", "python"].iter().find_map(|name| text.strip_prefix(name));
        let version = version.unwrap_or(text).trim_start_matches(['@', '-']);
        let specifier = match version {
            "" | "any" | "default" => String::new(),
            _ if version.chars().all(|c| c.is_ascii_digit() || c == '.') => {
                format!("=={version}.*")
            }
            _ => version.replace(' ', ""),
        };
        match specifier.parse::<VersionSpecifiers>() {
            Ok(_) => Ok(Self::Versions(specifier)),
            Err(_) => Err(PackageError::BadPython(text.to_owned())),
        }
    }
}

/// Whether a version of Python or of a Python package is one that the specifier allows. Text that cannot be read rules
/// nothing out.
pub(crate) fn version_fits(version: &str, specifier: &str) -> bool {
    match (version.parse::<Version>(), specifier.parse::<VersionSpecifiers>()) {
        (Ok(version), Ok(specifiers)) => specifiers.contains(&version.only_release()),
        _ => true,
    }
}

/// Finds an installed Python that fits. Among several it takes the oldest minor version, as uv
/// does, since that has the most wheels.
pub(crate) fn fitting_python(user: &UserContext, specifier: &str) -> Result<Runtime, PackageError> {
    let fits = |python: &Runtime| version_fits(&python.version, specifier);
    if let Some(usual) = RuntimeKind::Python.first_on_path(user).filter(fits) {
        return Ok(usual);
    }
    let installed = RuntimeKind::Python.installed(user);
    let fitting = installed.iter().filter(|python| fits(python));
    match fitting.min_by_key(|python| python.numbers().get(1).copied()) {
        Some(python) => Ok(python.clone()),
        None => Err(none_fits(RuntimeKind::Python, specifier, installed)),
    }
}

/// Finds an installed Node that is in an npm range.
pub(crate) fn fitting_node(user: &UserContext, range: &str) -> Result<Runtime, PackageError> {
    find_node(user, range)
        .ok_or_else(|| none_fits(RuntimeKind::Node, range, RuntimeKind::Node.installed(user)))
}

fn none_fits(kind: RuntimeKind, needs: &str, mut runtimes: Vec<Runtime>) -> PackageError {
    runtimes.sort_by_key(Runtime::numbers);
    let mut installed: Vec<_> = runtimes.into_iter().map(|runtime| runtime.version).collect();
    installed.dedup();
    PackageError::NoRuntime { kind, needs: needs.to_owned(), installed }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_python_is_asked_for_as_uv_spells_it() {
        let fits = |request: &str, version: &str| match PythonRequest::parse(request).unwrap() {
            PythonRequest::Versions(specifier) => version_fits(version, &specifier),
            PythonRequest::Path(_) => panic!("{request} is no path"),
        };
        for request in ["3.12", "3.12.1", "python3.12", "cpython@3.12", ">=3.12, <3.13"] {
            assert!(fits(request, "3.12.1") && !fits(request, "3.13.0"), "{request}");
        }
        assert!(fits(">=3.14", "3.14.0rc1") && fits("python", "3.9.0"));
        assert!(PythonRequest::parse("reboot").is_err());
    }
}
