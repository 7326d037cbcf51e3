//! Finds and reads the project that `uv run` would use, without leaving the bundle.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use stockade_document::{Document, decode};
use stockade_manifest::MAX_MANIFEST_BYTES;
use stockade_store::{Error as StoreError, file};
use stockade_types::package::normal_pypi_name;

use super::{Target, UvRun};
use crate::forms::json::{elements, members, text, texts};
use crate::{Error, FormError};

const PYPROJECT: &str = "pyproject.toml";

/// A `pyproject.toml`, or a script's own metadata in that form.
pub(crate) struct Project {
    /// The unpacked bundle.
    pub(super) root: PathBuf,
    pub(crate) working_folder: PathBuf,
    pub(super) folder: PathBuf,
    /// The file that it was read from, or would be.
    pub(super) file: PathBuf,
    /// The `[project]` table.
    pub(super) metadata: Value,
    pub(super) groups: Value,
    pub(super) tool: Value,
    has_build_system: bool,
}

impl Project {
    pub(crate) fn find(root: &Path, run: &UvRun) -> Result<Self, Error> {
        let working_folder = inside(root, root, run.directory.as_deref().unwrap_or("."))?;
        let folder = inside(root, &working_folder, run.project.as_deref().unwrap_or("."))?;
        let mut project = Self {
            root: root.to_owned(),
            file: folder.join(PYPROJECT),
            working_folder,
            folder,
            metadata: Value::Null,
            groups: Value::Null,
            tool: Value::Null,
            has_build_system: false,
        };
        if let Target::Script(script) = &run.target
            && project.read_script(&project.path_of(script)?)?
        {
            return Ok(project);
        }
        if !run.has_no_project {
            project.read_pyproject()?;
        }
        Ok(project)
    }

    /// The real path of a file that the command line names.
    pub(crate) fn path_of(&self, written: &str) -> Result<PathBuf, FormError> {
        inside(&self.root, &self.working_folder, written)
    }

    /// Returns whether the script has metadata of its own, which then replaces the project's.
    fn read_script(&mut self, script: &Path) -> Result<bool, Error> {
        if !script.is_file() {
            return Ok(false);
        }
        let source = file::read(script, file::MAX_FILE_BYTES)?;
        let source = String::from_utf8_lossy(&source);
        let lines = source.trim_start_matches('\u{FEFF}').lines().map(str::trim_end);
        let mut block = lines.skip_while(|line| *line != "# /// script");
        if block.next().is_none() {
            return Ok(false);
        }
        let comments = block.take_while(|line| line.starts_with('#') && *line != "# ///");
        let toml: Vec<_> = comments.map(|line| &line[1..]).collect();
        let document = Document::toml(toml.join("\n").as_bytes())
            .map_err(StoreError::invalid(self.relative(script)))?;
        self.metadata = json!({
            "dependencies": document.value("dependencies"),
            "requires-python": document.value("requires-python"),
        });
        self.tool = document.value("tool");
        script.clone_into(&mut self.file);
        Ok(true)
    }

    fn read_pyproject(&mut self) -> Result<(), Error> {
        let Some(file) = self.nearest(PYPROJECT) else { return Ok(()) };
        let Some(document) = self.read_toml(&file, MAX_MANIFEST_BYTES)? else { return Ok(()) };
        self.metadata = document.value("project");
        self.groups = document.value("dependency-groups");
        self.tool = document.value("tool");
        self.has_build_system = !document.value("build-system").is_null();
        self.folder = file.parent().unwrap_or(&self.root).to_owned();
        self.file = file;
        Ok(())
    }

    /// The project's folder, and then each folder above it in the bundle.
    pub(super) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folder.ancestors().take_while(|folder| folder.starts_with(&self.root))
    }

    pub(super) fn nearest(&self, name: &str) -> Option<PathBuf> {
        self.folders().map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    pub(super) fn read_toml(&self, path: &Path, max_bytes: u64) -> Result<Option<Document>, Error> {
        if !path.is_file() {
            return Ok(None);
        }
        let document = Document::toml(&file::read(path, max_bytes)?);
        Ok(Some(document.map_err(StoreError::invalid(self.relative(path)))?))
    }

    /// The path as errors show it, since the unpacked files are gone by then.
    pub(super) fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    pub(super) fn unsupported(&self, setting: &str, path: &Path) -> FormError {
        let file = self.relative(path).display().to_string();
        FormError::UnsupportedSetting { setting: setting.to_owned(), file }
    }

    pub(crate) fn is_script(&self) -> bool {
        !self.file.ends_with(PYPROJECT)
    }

    /// The project's normalised name, if uv would install the project as a package.
    pub(crate) fn package_name(&self) -> Option<String> {
        let is_package = self.tool["uv"]["package"].as_bool().unwrap_or(self.has_build_system);
        let name = self.metadata["name"].as_str().filter(|_| is_package)?;
        Some(normal_pypi_name(name))
    }

    pub(crate) fn version(&self) -> Option<&str> {
        self.metadata["version"].as_str()
    }

    pub(crate) fn requires_python(&self) -> Option<&str> {
        self.metadata["requires-python"].as_str()
    }

    /// The first request in the nearest `.python-version`.
    pub(crate) fn pinned_python(&self) -> Result<Option<String>, Error> {
        let Some(path) = self.nearest(".python-version") else { return Ok(None) };
        let bytes = file::read(&path, MAX_MANIFEST_BYTES)?;
        let text = decode(&bytes).map_err(StoreError::invalid(self.relative(&path)))?;
        let mut lines = text.lines().map(str::trim);
        Ok(lines.find(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned))
    }

    /// What one of the project's own commands calls, as `MODULE:FUNCTION`.
    pub(crate) fn entry_point(&self, command: &str) -> Option<&str> {
        let tables = [&self.metadata["scripts"], &self.metadata["gui-scripts"]];
        tables.into_iter().find_map(|scripts| scripts[command].as_str())
    }

    /// The folders that the project's modules may be in. Building the project would tell, but that
    /// runs its code, so this reads the settings of the usual build backends.
    pub(crate) fn module_folders(&self) -> Vec<PathBuf> {
        let (setuptools, hatch) = (&self.tool["setuptools"], &self.tool["hatch"]["build"]);
        let mut written = texts(&setuptools["packages"]["find"]["where"]);
        written.extend(texts(&setuptools["package-dir"][""]));
        written.extend(texts(&self.tool["uv"]["build-backend"]["module-root"]));
        written.extend(texts(&self.tool["pdm"]["build"]["package-dir"]));
        written.extend(
            elements(&self.tool["poetry"]["packages"]).iter().map(|one| text(&one["from"])),
        );
        for table in [hatch, &hatch["targets"]["wheel"]] {
            written.extend(texts(&table["sources"]));
            written.extend(members(&table["sources"]).map(|(folder, _)| folder.clone()));
            written.extend(texts(&table["packages"]).iter().map(|package| format!("{package}/..")));
        }

        let mut folders = Vec::new();
        for name in written.iter().map(String::as_str).chain([".", "src"]) {
            if let Ok(folder) = inside(&self.root, &self.folder, name)
                && !folders.contains(&folder)
            {
                folders.push(folder);
            }
        }
        folders
    }
}

/// Resolves a path from `base`. It has to exist in the bundle at `root`.
fn inside(root: &Path, base: &Path, written: &str) -> Result<PathBuf, FormError> {
    let real = base.join(written).canonicalize().ok().filter(|real| real.starts_with(root));
    let shown = Path::new(written).strip_prefix(root).unwrap_or(written.as_ref());
    real.ok_or_else(|| FormError::NotInBundle(shown.display().to_string()))
}
