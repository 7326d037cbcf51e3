//! Creates a virtual environment with a Python that fits.

use std::path::{Path, PathBuf};

use stockade_launch::runtimes::Runtime;
use stockade_launch::{program, remove_tree};
use stockade_permissions::Network;
use stockade_store::{Error as StoreError, file};

use super::manager::Manager;
use crate::packages::interpreters::{PythonRequest, fitting_python, version_fits};
use crate::packages::job::Job;
use crate::packages::request::PackageRequest;
use crate::packages::settings::{Settings, read_text_or_empty};
use crate::{Context, Error, PackageError};

/// The virtual environment, relative to a job's folder.
pub(in crate::packages) const VENV: &str = "venv";
pub(super) const VENV_PYTHON: &str = "venv/bin/python";
/// Each failure may tell of one more package that needs a newer Python.
const MAX_ATTEMPTS: usize = 3;

pub(super) struct Environment<'a> {
    context: Context<'a>,
    request: &'a PackageRequest<'a>,
    pub(super) manager: Manager,
    python: PathBuf,
    /// The versions that were asked for and that packages need. `None` if a path was asked for.
    specifiers: Option<Vec<String>>,
    /// Settings that keep pip and uv from reading any config file of the user's.
    base_settings: Settings,
}

impl<'a> Environment<'a> {
    /// Starts with the Python that uvx would try first.
    pub(super) fn new(
        context: Context<'a>,
        request: &'a PackageRequest<'a>,
    ) -> Result<Self, Error> {
        let manager = Manager::find(request.runner)?;
        let (python, specifiers) = match asked_for(request, manager.uv.as_deref())? {
            Some(PythonRequest::Path(path)) => (request.runner.user.expand_home(path), None),
            Some(PythonRequest::Versions(specifier)) => {
                (find_python(request, &manager, Some(&specifier))?, Some(vec![specifier]))
            }
            None => (find_python(request, &manager, None)?, Some(Vec::new())),
        };

        let mut base_settings = Settings::default();
        base_settings.set_variable("PIP_CONFIG_FILE", "/dev/null");
        base_settings.set_variable("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        base_settings.set_variable("PIP_NO_INPUT", "1");
        base_settings.set_variable("UV_CONFIG_FILE", "~/uv.toml");
        base_settings.set_variable("UV_LINK_MODE", "copy");
        base_settings.files.push(("uv.toml", String::new()));
        Ok(Self {
            context,
            request,
            manager,
            python: outside_environment(python),
            specifiers,
            base_settings,
        })
    }

    /// Switches to a Python that also fits the specifier, and returns whether that is another one.
    pub(super) fn require(&mut self, specifier: &str) -> Result<bool, Error> {
        let Some(specifiers) = &self.specifiers else { return Ok(false) };
        let current = Runtime::at(self.context.user, &self.python);
        let mut specifiers = [specifiers.clone(), vec![specifier.to_owned()]].concat();
        specifiers.retain(|specifier| !specifier.is_empty());
        let fits = current.is_some_and(|python| version_fits(&python.version, specifier));
        if !fits {
            self.python =
                outside_environment(fitting_python(self.context.user, &specifiers.join(","))?.path);
        }
        self.specifiers = Some(specifiers);
        Ok(!fits)
    }

    /// Creates the environment in `folder`, and calls `work` with a job that has neither the network
    /// nor the user's settings. If a package needs another Python, starts over with that one.
    pub(super) fn create<T>(
        &mut self,
        folder: &Path,
        work: impl Fn(Job<'_>, &Manager) -> Result<T, Error>,
    ) -> Result<T, Error> {
        for _ in 1..MAX_ATTEMPTS {
            let result = self.create_once(folder, &work);
            let Err(Error::JobFailed { output, .. }) = &result else { return result };
            let Some(needed) = needed_python(output) else { return result };
            if !self.require(&needed)? {
                return result;
            }
        }
        self.create_once(folder, &work)
    }

    fn create_once<T>(
        &self,
        folder: &Path,
        work: impl Fn(Job<'_>, &Manager) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let job = Job {
            context: self.context,
            permit: self.request.permit,
            folder,
            runtime: &self.python,
            settings: &self.base_settings,
            network: &Network::None,
            hint: "install uv, or your system's python3-venv package",
        };
        let earlier = folder.join(VENV);
        if earlier.exists() {
            remove_tree(&earlier).map_err(StoreError::io("delete", &earlier))?;
        }
        let step = "Creating a virtual environment";
        if let Some(uv) = &self.manager.uv {
            job.run(
                step,
                uv,
                &["venv", "--no-project", "--python", &self.python.to_string_lossy(), VENV],
            )?;
        } else {
            job.run(step, &self.python, &["-I", "-m", "venv", VENV])?;
        }
        work(job, &self.manager)
    }
}

/// Returns the version of the Python that an environment was made with.
pub(super) fn version_of(environment: &Path) -> Result<String, Error> {
    let text = read_text_or_empty(&environment.join("pyvenv.cfg"))?;
    let mut settings = text.lines().filter_map(|line| line.split_once('='));
    let version =
        settings.find(|(key, _)| key.starts_with("version")).map(|(_, value)| value.trim());
    Ok(version.unwrap_or_default().to_owned())
}

fn asked_for(
    request: &PackageRequest<'_>,
    uv: Option<&Path>,
) -> Result<Option<PythonRequest>, PackageError> {
    if let Some(python) = &request.options.python {
        return PythonRequest::parse(python).map(Some);
    }
    let name = if uv.is_some() { "UV_PYTHON" } else { "PIPX_DEFAULT_PYTHON" };
    let Some(variable) = request.runner.variable(name) else { return Ok(None) };
    // uv knows further spellings, and the user's own variable may name any program.
    if !variable.set_by.is_local
        && let Some(python) = uv.and_then(|uv| ask_uv(request, uv, Some(&variable.value)))
    {
        return Ok(Some(PythonRequest::Path(python)));
    }
    match PythonRequest::parse(&variable.value)? {
        // That program would run with the user's logins.
        PythonRequest::Path(_) if variable.set_by.is_local => {
            Err(PackageError::PythonPathInFile(variable.value))
        }
        python => Ok(Some(python)),
    }
}

/// Asks uv first, since it has its own order, and a version that the user may have pinned.
fn find_python(
    request: &PackageRequest<'_>,
    manager: &Manager,
    specifier: Option<&str>,
) -> Result<PathBuf, Error> {
    let user = &request.runner.user;
    if let Some(python) = manager.uv.as_ref().and_then(|uv| ask_uv(request, uv, specifier)) {
        return Ok(python);
    }
    match specifier {
        Some(specifier) => Ok(fitting_python(user, specifier)?.path),
        None => request.find_tool("python3"),
    }
}

fn ask_uv(request: &PackageRequest<'_>, uv: &Path, wanted: Option<&str>) -> Option<PathBuf> {
    let mut args = vec![
        "python",
        "find",
        "--no-project",
        "--system",
        "--no-python-downloads",
        "--no-cache",
        "--",
    ];
    args.extend(wanted.filter(|wanted| !wanted.is_empty()));
    program::path_printed_by(&request.runner.user, uv, &args)
}

/// An activated environment may be deleted at any time, so its link is followed to the real Python.
fn outside_environment(python: PathBuf) -> PathBuf {
    let is_in_environment =
        python.ancestors().nth(2).is_some_and(|prefix| prefix.join("pyvenv.cfg").exists());
    if is_in_environment { file::resolve(&python) } else { python }
}

/// Finds the versions of Python that a failed uv or pip says are needed.
fn needed_python(output: &str) -> Option<String> {
    let text = output.split_whitespace().collect::<Vec<_>>().join(" ");
    let after = |marker: &str| Some(text.rsplit_once(marker)?.1);
    let rest = after("does not satisfy Python")
        .or_else(|| after(" not in '"))
        .or_else(|| after("Requires-Python "))?;
    let is_part = |c: char| c.is_ascii_digit() || "<>=!~.*, ".contains(c);
    let specifier = rest.split(|c| !is_part(c)).next()?.replace(' ', "");
    Some(specifier.trim_end_matches([',', '.']).to_owned())
        .filter(|specifier| !specifier.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_python_that_a_package_needs_is_read_from_the_failure() {
        let uv = "version (3.11.2) does not\n  satisfy Python>=3.12,<4 and a==1 depends on";
        let pip = "different python version: 1 Requires-Python >=3.10; 2 Requires-Python <4, >=3.12\nERROR";
        assert_eq!(needed_python(uv).unwrap(), ">=3.12,<4");
        assert_eq!(needed_python(pip).unwrap(), "<4,>=3.12");
        assert_eq!(needed_python("a was not found in the package registry"), None);
    }
}
