//! *Runners*: commands such as `npx` and `uvx`, which download a package and run it.

use std::fmt;

use stockade_types::package::{Ecosystem, Package};

/// The words that start each runner, and where the runner's packages come from.
const RUNNERS: &[(&[&str], Ecosystem)] = &[
    (&["npx"], Ecosystem::Npm),
    (&["pnpx"], Ecosystem::Npm),
    (&["bunx"], Ecosystem::Npm),
    (&["npm", "exec"], Ecosystem::Npm),
    (&["pnpm", "dlx"], Ecosystem::Npm),
    (&["yarn", "dlx"], Ecosystem::Npm),
    (&["bun", "x"], Ecosystem::Npm),
    (&["uvx"], Ecosystem::Pypi),
    (&["uv", "tool", "run"], Ecosystem::Pypi),
    (&["pipx", "run"], Ecosystem::Pypi),
];

/// A runner's command line, understood well enough to install its package instead of running it.
#[derive(Clone, PartialEq, Eq)]
pub struct Invocation {
    pub package: Package,
    /// The command of the package that is to run, if the command line names one.
    pub bin: Option<String>,
    /// The Python version that was asked for.
    pub python: Option<String>,
    pub args: Vec<String>,
}

/// The last part of a command's path.
pub fn program_name(command: &str) -> &str {
    command.rsplit('/').next().unwrap_or_default()
}

/// If the words start with a runner, returns its ecosystem and the words after it.
pub fn split<'w, 'a>(words: &'w [&'a str]) -> Option<(Ecosystem, &'w [&'a str])> {
    let (command, arguments) = words.split_first()?;
    for (runner, ecosystem) in RUNNERS {
        if let [program, subcommand @ ..] = runner
            && *program == program_name(command)
            && let Some(rest) = arguments.strip_prefix(subcommand)
        {
            return Some((*ecosystem, rest));
        }
    }
    None
}

/// Lists every package that a runner anywhere in this command could fetch. The runner may be behind
/// a wrapper, in a shell's quoted script or among unknown flags, so each word after it counts.
pub fn possible_packages<'a>(command: impl Iterator<Item = &'a str>) -> Vec<Package> {
    let words: Vec<_> = command.flat_map(|word| word.split([' ', '\'', '"'])).collect();
    let Some((ecosystem, arguments)) = (0..words.len()).find_map(|at| split(&words[at..])) else {
        return Vec::new();
    };
    let mut packages = Vec::new();
    for word in arguments {
        let value = match word.strip_prefix("--").and_then(|flag| flag.split_once('=')) {
            Some((_, value)) => value,
            None => word,
        };
        if let Ok(package) = Package::parse(ecosystem, value) {
            packages.push(package);
        }
    }
    packages
}

impl Invocation {
    /// Returns `None` if the command is not a runner, or has a flag whose effect an install would
    /// lose.
    pub fn parse(words: &[&str]) -> Option<Self> {
        let (ecosystem, arguments) = split(words)?;
        let mut arguments = arguments.iter().copied();
        let mut package_option = None;
        let mut python = None;
        let first_operand = loop {
            let word = arguments.next()?;
            if !word.starts_with('-') {
                break word;
            }
            let (flag, attached_value) = match word.split_once('=') {
                Some((flag, value)) => (flag, Some(value)),
                None => (word, None),
            };
            let option = match (ecosystem, flag) {
                (_, "-y" | "--yes" | "-q" | "--quiet" | "--silent" | "--") => continue,
                (Ecosystem::Npm, "-p" | "--package") => &mut package_option,
                (Ecosystem::Pypi, "--from" | "--spec") => &mut package_option,
                (Ecosystem::Pypi, "-p" | "--python") => &mut python,
                _ => return None,
            };
            // An install has only one package and one Python.
            if option.is_some() {
                return None;
            }
            *option = Some(attached_value.or_else(|| arguments.next())?);
        };
        // `--python` also takes a path. The package manager would run that program to ask for its
        // version, and a manifest must not get to choose a program that way.
        if python.is_some_and(|version| !version.chars().all(|c| c.is_ascii_digit() || c == '.')) {
            return None;
        }
        let (package, bin) = match package_option {
            Some(package) => (package, Some(first_operand.to_owned())),
            None => (first_operand, None),
        };
        Some(Self {
            package: Package::parse(ecosystem, package).ok()?,
            bin,
            python: python.map(str::to_owned),
            args: arguments.map(str::to_owned).collect(),
        })
    }

    /// Parses a command line that names an exact version, and so can become an install.
    pub fn parse_exact(words: &[&str]) -> Option<Self> {
        Self::parse(words).filter(|invocation| invocation.package.is_exact())
    }
}

/// Leaves out the arguments, which may hold a secret.
impl fmt::Debug for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invocation")
            .field("package", &self.package)
            .field("bin", &self.bin)
            .field("python", &self.python)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(line: &str) -> Option<String> {
        let found = Invocation::parse_exact(&line.split(' ').collect::<Vec<_>>())?;
        Some(format!("{} {:?} {:?}", found.package, found.bin, found.args))
    }

    #[test]
    fn runners_with_an_exact_version_become_installs() {
        assert_eq!(
            describe("npx -y @a/b@1.0.0 -y x").unwrap(),
            r#"npm:@a/b@1.0.0 None ["-y", "x"]"#
        );
        assert_eq!(describe("/bin/uvx --from=a==2 b c").unwrap(), r#"pypi:a==2 Some("b") ["c"]"#);
        assert_eq!(describe("uvx a==2").unwrap(), "pypi:a==2 None []");
        for other in ["npx -y a", "npx a@latest", "uvx --with b a==1", "node a@1.0.0", "npx"] {
            assert_eq!(describe(other), None, "{other}");
        }
    }
}
