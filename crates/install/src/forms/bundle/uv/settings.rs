//! Reads a bundle's `[tool.uv]` tables and `uv.toml` files.

use std::path::{Path, PathBuf};

use serde_json::Value;
use stockade_manifest::MAX_MANIFEST_BYTES;
use stockade_types::package::normal_pypi_name;
use stockade_types::template;

use super::Project;
use super::requirements::{check_names_index_package, name_of};
use crate::forms::json::{elements, members, text, texts};
use crate::packages::without_userinfo;
use crate::{Error, FormError};

/// These keys are read elsewhere, or change nothing about which packages are installed.
#[rustfmt::skip]
const HARMLESS_KEYS: &[&str] = &[
    "package", "dev-dependencies", "default-groups", "dependency-groups", "build-backend", "sources",
    "workspace", "managed", "environments", "required-environments", "conflicts", "required-version",
    "cache-dir", "cache-keys", "no-cache", "link-mode", "compile-bytecode", "native-tls",
    "system-certs", "python-preference", "python-downloads", "preview", "preview-features", "pip",
    "add-bounds", "publish-url", "check-url", "trusted-publishing", "no-build", "no-build-package",
    "concurrent-downloads", "concurrent-builds", "concurrent-installs", "index-strategy",
];
/// These keys are passed on as the flags of the same names.
const FLAG_KEYS: &[&str] = &["exclude-newer", "prerelease", "resolution"];

/// What the settings add to an install.
#[derive(Default)]
pub(crate) struct Settings {
    /// Flags for uv, in stored form.
    pub(crate) flags: Vec<String>,
    pub(crate) constraints: Vec<String>,
    pub(crate) overrides: Vec<String>,
}

struct Table {
    file: PathBuf,
    keys: Value,
}

impl Settings {
    /// `is_used_anyway` tells whether an index is one that the install takes its packages from.
    pub(crate) fn read(
        project: &Project,
        requirements: &[String],
        is_used_anyway: &dyn Fn(&str) -> bool,
    ) -> Result<Self, Error> {
        let tables = tables(project)?;
        let mut settings = Self::default();
        for Table { file, keys } in &tables {
            for (key, value) in members(keys) {
                match key.as_str() {
                    "index" | "index-url" | "extra-index-url" => {
                        check_indexes(value, project.relative(file), is_used_anyway)?;
                    }
                    "constraint-dependencies" => settings.constraints.extend(texts(value)),
                    "override-dependencies" => settings.overrides.extend(texts(value)),
                    "exclude-newer-package" => {
                        for (package, limit) in members(value) {
                            settings.add_flag(&format!("--{key}={package}="), &text(limit));
                        }
                    }
                    _ if FLAG_KEYS.contains(&key.as_str()) => {
                        settings.add_flag(&format!("--{key}="), &text(value));
                    }
                    _ if HARMLESS_KEYS.contains(&key.as_str()) || *value == false => {}
                    _ => return Err(project.unsupported(key, file).into()),
                }
            }
        }

        let mut names: Vec<_> = requirements.iter().map(|text| name_of(text)).collect();
        for requirement in settings.constraints.iter().chain(&settings.overrides) {
            check_names_index_package(requirement)?;
            names.push(name_of(requirement));
        }
        check_sources(project, &tables, &names, is_used_anyway)?;
        Ok(settings)
    }

    /// The nearest table is read first, and wins.
    fn add_flag(&mut self, start: &str, value: &str) {
        if !self.flags.iter().any(|flag| flag.starts_with(start)) {
            self.flags.push(template::literal(&format!("{start}{value}")));
        }
    }
}

/// Every table that uv could apply, the nearest first. One above the project may be its workspace's.
fn tables(project: &Project) -> Result<Vec<Table>, Error> {
    let mut tables = Vec::new();
    if project.is_script() {
        tables.push(Table { file: project.file.clone(), keys: project.tool["uv"].clone() });
    }
    for folder in project.folders() {
        let file = folder.join("uv.toml");
        if let Some(document) = project.read_toml(&file, MAX_MANIFEST_BYTES)? {
            tables.push(Table { file, keys: document.whole() });
        }
        let file = folder.join("pyproject.toml");
        if let Some(document) = project.read_toml(&file, MAX_MANIFEST_BYTES)? {
            tables.push(Table { file, keys: document.value("tool")["uv"].clone() });
        }
    }
    Ok(tables)
}

/// uv asks every index for every package, unless the index is `explicit`.
fn check_indexes(
    indexes: &Value,
    file: &Path,
    is_used_anyway: &dyn Fn(&str) -> bool,
) -> Result<(), FormError> {
    let listed = if indexes.is_array() { elements(indexes) } else { std::slice::from_ref(indexes) };
    for index in listed {
        // An explicit default takes the public index away.
        let is_asked = index["explicit"] != true || index["default"] == true;
        let address = text(if index.is_object() { &index["url"] } else { index });
        if is_asked && !is_used_anyway(&address) {
            let file = file.display().to_string();
            return Err(FormError::OtherIndex { address: without_userinfo(&address), file });
        }
    }
    Ok(())
}

fn check_sources(
    project: &Project,
    tables: &[Table],
    names: &[String],
    is_used_anyway: &dyn Fn(&str) -> bool,
) -> Result<(), FormError> {
    let indexes: Vec<_> = tables.iter().flat_map(|table| elements(&table.keys["index"])).collect();
    let is_usual = |source: &Value| {
        let named = indexes.iter().find(|index| index["name"] == source["index"]);
        source["index"].is_string()
            && named.is_some_and(|index| is_used_anyway(&text(&index["url"])))
    };
    for Table { file, keys } in tables {
        for (package, listed) in members(&keys["sources"]) {
            let sources =
                if listed.is_array() { elements(listed) } else { std::slice::from_ref(listed) };
            if names.contains(&normal_pypi_name(package)) && !sources.iter().all(is_usual) {
                let file = project.relative(file).display().to_string();
                return Err(FormError::OtherSource { package: package.clone(), file });
            }
        }
    }
    Ok(())
}
