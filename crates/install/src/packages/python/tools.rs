//! Finds the user's Python and uv, and creates a virtual environment with them.

use std::path::{Path, PathBuf};

use stockade_launch::{UserContext, program};
use stockade_permissions::Network;
use stockade_store::file;

use crate::packages::job::Job;
use crate::packages::request::PackageRequest;
use crate::packages::settings::Settings;
use crate::{Context, Error};

/// The virtual environment, relative to a job's folder.
pub(super) const VENV: &str = "venv";
pub(super) const VENV_PYTHON: &str = "venv/bin/python";

pub(super) struct Tools {
    pub(super) uv: Option<PathBuf>,
    python: PathBuf,
    /// Settings that keep pip and uv from reading any config file of the user's.
    base_settings: Settings,
}

impl Tools {
    pub(super) fn find(user: &UserContext, request: &PackageRequest<'_>) -> Result<Self, Error> {
        let uv = program::on_path(user, "uv").ok();
        let python = find_python(user, request, uv.as_deref())?;

        let mut base_settings = Settings::default();
        base_settings.set_variable("PIP_CONFIG_FILE", "/dev/null");
        base_settings.set_variable("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        base_settings.set_variable("PIP_NO_INPUT", "1");
        base_settings.set_variable("UV_CONFIG_FILE", "~/uv.toml");
        base_settings.set_variable("UV_LINK_MODE", "copy");
        base_settings.files.push(("uv.toml", String::new()));
        Ok(Self { uv, python, base_settings })
    }

    /// Returns a job that works in `folder`, without the network and without the user's settings.
    pub(super) fn offline_job<'a>(
        &'a self,
        context: Context<'a>,
        request: &PackageRequest<'a>,
        folder: &'a Path,
    ) -> Job<'a> {
        Job {
            context,
            permit: request.permit,
            folder,
            runtime: &self.python,
            settings: &self.base_settings,
            network: &Network::None,
            hint: "install uv, or your system's python3-venv package",
        }
    }

    pub(super) fn create_venv(&self, offline: Job<'_>) -> Result<(), Error> {
        let step = "Creating a virtual environment";
        if let Some(uv) = &self.uv {
            let python = self.python.to_string_lossy();
            offline.run(step, uv, &["venv", "--no-project", "--python", &python, VENV])?;
        } else {
            offline.run(step, &self.python, &["-I", "-m", "venv", VENV])?;
        }
        Ok(())
    }
}

fn find_python(
    user: &UserContext,
    request: &PackageRequest<'_>,
    uv: Option<&Path>,
) -> Result<PathBuf, Error> {
    let python = if let Some(uv) = uv
        && let Some(python) = ask_uv_for_python(user, uv, request.python)
    {
        python
    } else if let Some(version) = request.python {
        program::on_path(user, &format!("python{version}"))?
    } else {
        request.find_tool(user, "python3")?
    };
    // An activated environment may be deleted at any time, so its link is followed to the real
    // Python.
    let prefix = python.ancestors().nth(2);
    let is_in_environment = prefix.is_some_and(|prefix| prefix.join("pyvenv.cfg").exists());
    Ok(if is_in_environment { file::resolve(&python) } else { python })
}

fn ask_uv_for_python(user: &UserContext, uv: &Path, version: Option<&str>) -> Option<PathBuf> {
    let mut args =
        vec!["python", "find", "--no-project", "--system", "--no-python-downloads", "--no-cache"];
    if let Some(version) = version.or_else(|| user.variable("UV_PYTHON")?.to_str()) {
        args.push(version);
    }
    program::path_printed_by(user, uv, &args)
}
