//! *Runners*: commands such as `npx` and `uvx`, which download a package and run it.

mod flags;
mod invocation;
mod options;

use stockade_document::choices;
use stockade_types::package::{Ecosystem, Package};

pub use self::flags::{is_setting_flag, split_requirements};
pub use self::invocation::{Invocation, Unlockable};
pub use self::options::PackageOptions;

choices! {
    #[derive(serde::Deserialize)]
    Runner {
        Npx = "npx",
        NpmExec = "npm exec",
        PnpmDlx = "pnpm dlx",
        YarnDlx = "yarn dlx",
        Bunx = "bunx",
        Uvx = "uvx",
        PipxRun = "pipx run",
    }
}

/// The words that start each runner.
const RUNNERS: &[(&[&str], Runner)] = &[
    (&["npx"], Runner::Npx),
    (&["npm", "exec"], Runner::NpmExec),
    (&["npm", "x"], Runner::NpmExec),
    (&["pnpx"], Runner::PnpmDlx),
    (&["pnpm", "dlx"], Runner::PnpmDlx),
    (&["yarn", "dlx"], Runner::YarnDlx),
    (&["bunx"], Runner::Bunx),
    (&["bun", "x"], Runner::Bunx),
    (&["uvx"], Runner::Uvx),
    (&["uv", "tool", "run"], Runner::Uvx),
    (&["pipx", "run"], Runner::PipxRun),
];

impl Runner {
    pub fn ecosystem(self) -> Ecosystem {
        match self {
            Self::Npx | Self::NpmExec | Self::PnpmDlx | Self::YarnDlx | Self::Bunx => {
                Ecosystem::Npm
            }
            Self::Uvx | Self::PipxRun => Ecosystem::Pypi,
        }
    }
}

/// The last part of a command's path.
pub fn program_name(command: &str) -> &str {
    command.rsplit('/').next().unwrap_or_default()
}

/// If the words start with a runner, returns the runner and the words after it.
pub fn split<'w, 'a>(words: &'w [&'a str]) -> Option<(Runner, &'w [&'a str])> {
    let (command, arguments) = words.split_first()?;
    for (start, runner) in RUNNERS {
        if let [program, subcommand @ ..] = start
            && *program == program_name(command)
            && let Some(rest) = arguments.strip_prefix(subcommand)
        {
            return Some((*runner, rest));
        }
    }
    None
}

/// Lists every package that a runner anywhere in this command could fetch. The runner may be behind
/// a wrapper, in a shell's quoted script or among unknown flags, so each word after it counts.
pub fn possible_packages<'a>(command: impl Iterator<Item = &'a str>) -> Vec<Package> {
    let words: Vec<_> = command.flat_map(|word| word.split([' ', '\'', '"'])).collect();
    let Some((runner, arguments)) = (0..words.len()).find_map(|at| split(&words[at..])) else {
        return Vec::new();
    };
    let mut packages = Vec::new();
    for word in arguments {
        let value = match word.strip_prefix("--").and_then(|flag| flag.split_once('=')) {
            Some((_, value)) => value,
            None => word,
        };
        if let Ok(package) = Package::parse(runner.ecosystem(), value) {
            packages.push(package);
        }
    }
    packages
}
