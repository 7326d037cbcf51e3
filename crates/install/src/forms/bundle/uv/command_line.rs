//! Reads the arguments and the variables of `uv run`.

use stockade_manifest::runner::split_requirements;
use stockade_manifest::transport::LocalCommand;
use stockade_types::template;

use crate::FormError;

/// These change nothing about what is installed. A bundle's lock is always followed.
#[rustfmt::skip]
const HARMLESS_SWITCHES: &[&str] = &[
    "--frozen", "--locked", "--quiet", "-q", "-qq", "--verbose", "-v", "--no-progress",
    "--isolated", "--exact", "--active", "--no-active", "--no-editable", "--no-sync", "--offline",
    "--no-cache", "-n", "--native-tls", "--system-certs", "--compile-bytecode", "--no-env-file",
    "--managed-python", "--no-managed-python", "--no-python-downloads", "--no-build",
];
const HARMLESS_OPTIONS: &[&str] = &["--color", "--cache-dir", "--link-mode", "--python-preference"];
/// Likewise, without their `UV_`.
#[rustfmt::skip]
const HARMLESS_VARIABLES: &[&str] = &[
    "FROZEN", "LOCKED", "NO_PROGRESS", "NO_EDITABLE", "NO_SYNC", "NO_CACHE", "CACHE_DIR",
    "LINK_MODE", "NATIVE_TLS", "SYSTEM_CERTS", "COMPILE_BYTECODE", "HTTP_TIMEOUT", "NO_ENV_FILE",
    "PROJECT_ENVIRONMENT", "PYTHON_PREFERENCE", "PYTHON_DOWNLOADS", "PYTHON_INSTALL_DIR",
    "MANAGED_PYTHON", "SYSTEM_PYTHON",
];

/// What `uv run` starts.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) enum Target {
    /// The environment's Python, with the arguments as they are.
    #[default]
    Python,
    /// A file, which may list its own dependencies.
    Script(String),
    /// A command of the project's or of a dependency's.
    Command(String),
}

/// The paths are as they are written.
#[derive(Debug, Default)]
pub(crate) struct UvRun {
    pub(crate) target: Target,
    pub(crate) args: Vec<String>,
    /// The folder that it starts in.
    pub(crate) directory: Option<String>,
    pub(crate) project: Option<String>,
    pub(crate) has_no_project: bool,
    pub(crate) python: Option<String>,
    pub(crate) with: Vec<String>,
    pub(crate) extras: Vec<String>,
    pub(crate) has_all_extras: bool,
    pub(crate) groups: Vec<String>,
    pub(crate) groups_left_out: Vec<String>,
    pub(crate) has_no_default_groups: bool,
}

impl UvRun {
    pub(crate) fn read(command: &LocalCommand) -> Result<Self, FormError> {
        let mut run = Self::default();
        for (name, value) in &command.env {
            run.add_variable(name, value)?;
        }
        let mut words = command.args.iter().map(String::as_str);
        let mut has_subcommand = false;
        while let Some(word) = words.next() {
            match word {
                "run" if !has_subcommand => has_subcommand = true,
                "--" | "--script" | "-s" if has_subcommand => {}
                _ if word.starts_with('-') && !["-m", "--module"].contains(&word) => {
                    run.add_option(word, &mut words)?;
                }
                _ if !has_subcommand => return Err(unsupported(&format!("uv {word}"))),
                _ => {
                    run.set_target(word);
                    run.args.extend(words.map(str::to_owned));
                    return Ok(run);
                }
            }
        }
        Err(FormError::NoCommand)
    }

    fn set_target(&mut self, word: &str) {
        match word {
            "-m" | "--module" => self.args.push("-m".to_owned()),
            "python" | "python3" => {}
            _ if word.ends_with(".py") || word.contains('/') => {
                self.target = Target::Script(word.to_owned());
            }
            _ => self.target = Target::Command(word.to_owned()),
        }
    }

    fn add_variable(&mut self, name: &str, stored: &str) -> Result<(), FormError> {
        let Some(key) = name.strip_prefix("UV_") else { return Ok(()) };
        match key {
            "PYTHON" => self.python = Some(template::display(stored)),
            "NO_DEV" if ["1", "true"].contains(&stored) => self.groups_left_out.push("dev".into()),
            _ if HARMLESS_VARIABLES.contains(&key) || stored.is_empty() => {}
            _ => return Err(unsupported(name)),
        }
        Ok(())
    }

    fn add_option<'a>(
        &mut self,
        word: &'a str,
        rest: &mut impl Iterator<Item = &'a str>,
    ) -> Result<(), FormError> {
        let (name, attached) = match word.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (word, None),
        };
        let mut value =
            || attached.or_else(|| rest.next()).map(str::to_owned).ok_or(FormError::NoCommand);
        match name {
            "--directory" => self.directory = Some(value()?),
            "--project" => self.project = Some(value()?),
            "--no-project" => self.has_no_project = true,
            "--python" | "-p" => self.python = Some(value()?),
            "--with" | "-w" => self.with.extend(split_requirements(&value()?)),
            "--extra" => self.extras.extend(value()?.split(',').map(str::to_owned)),
            "--all-extras" => self.has_all_extras = true,
            "--group" => self.groups.push(value()?),
            "--no-group" => self.groups_left_out.push(value()?),
            "--no-dev" => self.groups_left_out.push("dev".to_owned()),
            "--no-default-groups" => self.has_no_default_groups = true,
            _ if HARMLESS_SWITCHES.contains(&name) => {}
            _ if HARMLESS_OPTIONS.contains(&name) => drop(value()?),
            _ => return Err(unsupported(name)),
        }
        Ok(())
    }
}

fn unsupported(setting: &str) -> FormError {
    FormError::UnsupportedSetting { setting: setting.to_owned(), file: "manifest.json".to_owned() }
}
