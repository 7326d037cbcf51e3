//! Installs from a Python index into a virtual environment: with uv, or else venv and pip.

use std::path::{Path, PathBuf};

use stockade_launch::{program, remove_tree};
use stockade_permissions::Network;
use stockade_store::file;
use stockade_types::Sha256Hash;
use stockade_types::package::normal_pypi_name;

use super::job::{Job, Settings, settings_text};
use super::{Installed, Order, opening, python_settings};
use crate::lock::Locked;
use crate::{Context, Error};

const WHEELS_ONLY: &str = "--only-binary=:all:";
const FETCH_HINT: &str = "check the package's name and version, your index settings and Python's \
    version. A package that has no wheel needs --allow-scripts";

/// The user's Python and uv, with none of their settings.
struct Tools {
    uv: Option<PathBuf>,
    python: [PathBuf; 1],
    bare: Settings,
}

impl Tools {
    fn find(context: Context<'_>, order: &Order<'_>) -> Result<Self, Error> {
        let uv = program::on_path(context.user, "uv").ok();
        let env = [
            ("PIP_CONFIG_FILE", "/dev/null"),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
            ("PIP_NO_INPUT", "1"),
            ("UV_CONFIG_FILE", "~/uv.toml"),
            ("UV_LINK_MODE", "copy"),
        ];
        let env = env.map(|(name, value)| (name.into(), value.into())).into();
        let bare = Settings { env, files: vec![("uv.toml", String::new())], readable: Vec::new() };
        Ok(Self { python: [find_python(context, order, uv.as_deref())?], uv, bare })
    }

    /// Makes `venv` in the folder, and returns a job that works there without the network.
    fn environment<'a>(
        &'a self,
        context: Context<'a>,
        order: &Order<'a>,
        folder: &'a Path,
    ) -> Result<Job<'a>, Error> {
        let (settings, hint) = (&self.bare, "install uv, or your system's python3-venv package");
        let job = Job {
            context,
            permit: order.permit,
            folder,
            helpers: &self.python,
            settings,
            network: &Network::None,
            hint,
        };
        let (step, base) = ("Creating a virtual environment", &self.python[0]);
        match &self.uv {
            Some(uv) => job.run(
                step,
                uv,
                &["venv", "--no-project", "--python", &base.to_string_lossy(), "venv"],
            )?,
            None => job.run(step, base, &["-I", "-m", "venv", "venv"])?,
        };
        Ok(job)
    }
}

pub(super) fn newest(
    context: Context<'_>,
    order: &Order<'_>,
    folder: &Path,
) -> Result<Option<String>, Error> {
    let tools = Tools::find(context, order)?;
    let (offline, name) = (tools.environment(context, order, folder)?, &order.package.name);
    let alone = |flags: &[&'static str]| [flags, &["--no-deps"]].concat();
    let found = match &tools.uv {
        Some(uv) => {
            let settings = python_settings::for_uv(context.user)?;
            fetch(offline, settings, |job, builds| {
                resolve_with_uv(job, uv, &[name], &alone(builds))
            })?;
            requirements(&settings_text(&folder.join("requirements.txt"))?)
                .pop()
                .map(|own| own.version)
        }
        None => {
            let settings = python_settings::for_pip(context.user)?;
            fetch(offline, settings, |job, builds| {
                download_with_pip(job, &[name], &alone(builds))
            })?;
            file::entries(&folder.join("wheels")).first().map(|wheel| name_and_version(wheel).1)
        }
    };
    Ok(found)
}

/// Returns the new environment's Python, and all that was installed.
pub(super) fn environment_with(
    context: Context<'_>,
    order: &Order<'_>,
    wanted: &[String],
    folder: &Path,
) -> Result<(PathBuf, Vec<Locked>), Error> {
    let tools = Tools::find(context, order)?;
    let offline = tools.environment(context, order, folder)?;
    let (python, wanted) =
        (folder.join("venv/bin/python"), Vec::from_iter(wanted.iter().map(String::as_str)));
    let locked = match &tools.uv {
        _ if wanted.is_empty() => Vec::new(),
        Some(uv) => with_uv(offline, &wanted, uv, &python)?,
        None => with_pip(offline, &wanted, &python)?,
    };
    Ok((python, locked))
}

pub(super) fn install(
    context: Context<'_>,
    order: &Order<'_>,
    folder: &Path,
) -> Result<Installed, Error> {
    let (python, locked) =
        environment_with(context, order, &[order.package.requirement()], folder)?;
    let own = locked.iter().find(|locked| locked.name == order.package.name);
    let version = own.ok_or_else(|| order.unlockable("it was not installed"))?.version.clone();

    let mut commands = commands(&folder.join("venv"), &order.package.name)?;
    if order.bins.iter().any(|bin| bin.starts_with("python")) {
        commands.extend(["python", "python3"].map(|name| (name.to_owned(), python.clone())));
    }
    let command = order.choose(&commands)?.to_owned();
    // A long path turns the `#!` line into a shell wrapper, so the interpreter is named outright.
    let is_script = command != python && opening(&command).contains("venv/bin/python");
    Ok(Installed { version, command, interpreter: is_script.then_some(python), locked })
}

fn find_python(
    context: Context<'_>,
    order: &Order<'_>,
    uv: Option<&Path>,
) -> Result<PathBuf, Error> {
    let user = context.user;
    let wanted = order.python.or_else(|| user.variable("UV_PYTHON")?.to_str());
    let mut find =
        vec!["python", "find", "--no-project", "--system", "--no-python-downloads", "--no-cache"];
    find.extend(wanted);
    let by_uv = uv.and_then(|uv| program::ask(user, uv, &find));
    let found = match (by_uv, order.python) {
        (Some(found), _) => found,
        (None, Some(version)) => program::on_path(user, &format!("python{version}"))?,
        (None, None) => order.tool(context, "python3")?,
    };
    // Not an activated environment's link to it, which may be gone tomorrow.
    let is_environment =
        found.ancestors().nth(2).is_some_and(|root| root.join("pyvenv.cfg").exists());
    Ok(if is_environment { file::resolve(&found) } else { found })
}

/// Runs `fetch` for wheels alone, with the user's logins. If that fails and scripts are allowed,
/// runs it again for source builds, without them.
fn fetch(
    offline: Job<'_>,
    mut settings: Settings,
    fetch: impl Fn(Job<'_>, &[&'static str]) -> Result<String, Error>,
) -> Result<String, Error> {
    settings.env.extend(offline.settings.env.clone());
    let online = Job { settings: &settings, network: &Network::Any, hint: FETCH_HINT, ..offline };
    match fetch(online, &[WHEELS_ONLY]) {
        Err(Error::JobFailed { .. }) if offline.context.allow_scripts => {
            let hint = "a source build gets no login, so it cannot use a private index";
            fetch(
                Job { settings: &python_settings::without_logins(&settings), hint, ..online },
                &[],
            )
        }
        done => done,
    }
}

/// Writes `requirements.txt`.
fn resolve_with_uv(
    job: Job<'_>,
    uv: &Path,
    wanted: &[&str],
    flags: &[&str],
) -> Result<String, Error> {
    let requirement = wanted.join(", ");
    file::write(&job.folder.join("requirements.in"), wanted.join("\n").as_bytes())?;
    let resolve =
        ["pip", "compile", "--python=venv", "--generate-hashes", "--no-header", "--no-annotate"];
    let files = ["--quiet", "--output-file=requirements.txt", "requirements.in"];
    job.run(&format!("Resolving {requirement} with uv"), uv, &[&resolve, flags, &files].concat())
}

/// Fills `wheels`.
fn download_with_pip(job: Job<'_>, wanted: &[&str], flags: &[&str]) -> Result<String, Error> {
    let requirement = wanted.join(", ");
    let args = [&["-I", "-m", "pip", "wheel", "--wheel-dir=wheels"], flags, &["--"], wanted];
    job.run(
        &format!("Downloading {requirement} with pip"),
        &job.folder.join("venv/bin/python"),
        &args.concat(),
    )
}

fn with_uv(
    offline: Job<'_>,
    wanted: &[&str],
    uv: &Path,
    python: &Path,
) -> Result<Vec<Locked>, Error> {
    let requirement = wanted.join(", ");
    fetch(offline, python_settings::for_uv(offline.context.user)?, |job, builds| {
        resolve_with_uv(job, uv, wanted, builds)?;
        let install = [
            "pip",
            "install",
            "--python=venv",
            "--require-hashes",
            "--requirement=requirements.txt",
        ];
        job.run(&format!("Installing {requirement} with uv"), uv, &[&install, builds].concat())
    })?;
    let locked = requirements(&settings_text(&offline.folder.join("requirements.txt"))?);
    // The addon cannot write its own bytecode. `-S` keeps a package's `.pth` file from running,
    // and a file that does not compile is no reason to give up.
    let compile =
        ["-I", "-S", "-c", "import compileall; compileall.compile_dir('venv/lib', quiet=2)"];
    offline.run("Compiling bytecode", python, &compile)?;
    Ok(locked)
}

fn with_pip(offline: Job<'_>, wanted: &[&str], python: &Path) -> Result<Vec<Locked>, Error> {
    let wheels = offline.folder.join("wheels");
    let settings = python_settings::for_pip(offline.context.user)?;
    fetch(offline, settings, |job, builds| download_with_pip(job, wanted, builds))?;

    let (mut locked, mut args) = (Vec::new(), Vec::new());
    args.extend(["-I", "-m", "pip", "install", "--no-index", "--no-deps"].map(PathBuf::from));
    for wheel in file::entries(&wheels) {
        let hash = file::open_regular(&wheel).and_then(Sha256Hash::of_reader);
        let hashes =
            vec![format!("sha256:{}", hash.map_err(stockade_store::Error::io("read", &wheel))?)];
        let (name, version) = name_and_version(&wheel);
        locked.push(Locked { name, version, hashes });
        args.push(wheel);
    }
    let job = Job { hint: "a downloaded wheel is broken", ..offline };
    job.run(&format!("Installing {} packages", locked.len()), python, &args)?;
    remove_tree(&wheels).map_err(stockade_store::Error::io("delete", &wheels))?;
    Ok(locked)
}

/// From a wheel's or a `.dist-info` folder's name.
fn name_and_version(path: &Path) -> (String, String) {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut parts = stem.split('-');
    (
        normal_pypi_name(parts.next().unwrap_or_default()),
        parts.next().unwrap_or_default().to_owned(),
    )
}

fn requirements(text: &str) -> Vec<Locked> {
    let mut locked = Vec::<Locked>::new();
    for word in text.lines().filter_map(|line| line.split_whitespace().next()) {
        if let Some((hash, last)) = word.strip_prefix("--hash=").zip(locked.last_mut()) {
            last.hashes.push(hash.to_owned());
        } else if let Some((name, version)) = word.split_once("==") {
            locked.push(Locked {
                name: normal_pypi_name(name),
                version: version.into(),
                hashes: Vec::new(),
            });
        }
    }
    locked
}

/// The commands that this package itself put in the environment.
fn commands(environment: &Path, package: &str) -> Result<Vec<(String, PathBuf)>, Error> {
    let libraries = file::entries(&environment.join("lib"));
    let mut installed = libraries.iter().flat_map(|lib| file::entries(&lib.join("site-packages")));
    let is_own = |path: &PathBuf| {
        path.extension().is_some_and(|ending| ending == "dist-info")
            && name_and_version(path).0 == package
    };
    let record =
        installed.find(is_own).map(|own| settings_text(&own.join("RECORD"))).transpose()?;
    let names = record.iter().flat_map(|record| record.lines()).filter_map(|line| {
        line.split(',').next()?.strip_prefix("../../../bin/").filter(|name| !name.contains('/'))
    });
    Ok(names.map(|name| (name.to_owned(), environment.join("bin").join(name))).collect())
}
