//! Reads a runner's command line as that runner does.

use std::fmt;

use stockade_types::PackageSpec;
use stockade_types::package::Package;

use super::flags::{self, Meaning, split_requirements};
use super::{PackageOptions, Runner, split};
use crate::transport::LocalCommand;

/// A runner's command line, understood well enough to install its package instead of running it.
#[derive(Clone, PartialEq, Eq)]
pub struct Invocation {
    pub runner: Runner,
    pub spec: PackageSpec,
    /// The command that is to run, if the command line names it apart from the package.
    pub bin: Option<String>,
    /// The first word that is no flag, as it is written. It is the package or else the command.
    pub operand: String,
    pub options: PackageOptions,
    /// Whether the runner must run a copy that is installed already.
    pub never_downloads: bool,
    /// Whether the runner must not run a copy that is installed already.
    pub always_downloads: bool,
    pub args: Vec<String>,
}

/// Why a command cannot become an install. No variant holds a value, which may be a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unlockable {
    #[error("it is no runner")]
    NoRunner,
    #[error("it names no package")]
    NoPackage,
    #[error("an install would lose the effect of `{0}`")]
    Flag(String),
    #[error("only a package in a registry or in git can be locked")]
    Source,
    #[error("only a package in a registry can be locked beside the first")]
    FurtherSource,
}

/// A command line, sorted into its parts.
#[derive(Default)]
struct Words<'a> {
    packages: Vec<&'a str>,
    options: PackageOptions,
    never_downloads: bool,
    always_downloads: bool,
    /// The package or its command, and then the command's arguments.
    operands: Vec<&'a str>,
}

impl Invocation {
    pub fn read(words: &[&str]) -> Result<Self, Unlockable> {
        let (runner, arguments) = split(words).ok_or(Unlockable::NoRunner)?;
        let Words { packages, mut options, never_downloads, always_downloads, operands } =
            Words::sort(runner, arguments)?;
        let (operand, args) = operands.split_first().ok_or(Unlockable::NoPackage)?;
        let (spec, bin) = match packages.split_first() {
            Some((first, others)) => {
                options.with.extend(others.iter().copied().map(str::to_owned));
                (first, Some((*operand).to_owned()))
            }
            None => (operand, None),
        };
        let ecosystem = runner.ecosystem();
        if options.with.iter().any(|requirement| Package::parse(ecosystem, requirement).is_err()) {
            return Err(Unlockable::FurtherSource);
        }
        if runner == Runner::Uvx && bin.is_none() && is_python(operand) {
            return Err(Unlockable::NoPackage);
        }
        options.runner = Some(runner);
        Ok(Self {
            runner,
            spec: PackageSpec::parse(ecosystem, spec).map_err(|_| Unlockable::Source)?,
            bin,
            operand: (*operand).to_owned(),
            options,
            never_downloads,
            always_downloads: always_downloads || spec.ends_with("@latest"),
            args: args.iter().copied().map(str::to_owned).collect(),
        })
    }

    /// Like [`Self::read`], for a caller that needs no reason.
    pub fn parse(words: &[&str]) -> Option<Self> {
        Self::read(words).ok()
    }

    /// Reads a manifest's command. That must not choose a Python by its path, since the program
    /// would run with the user's logins.
    pub fn of_manifest(command: &LocalCommand) -> Option<Self> {
        let invocation = Self::parse(&command.words().collect::<Vec<_>>())?;
        (!invocation.options.has_python_path() && !invocation.never_downloads).then_some(invocation)
    }

    /// `None` for a package from git.
    pub fn package(&self) -> Option<&Package> {
        self.spec.in_registry()
    }

    /// The name of the command that runs. `None` if the runner chooses it by the package's files.
    pub fn command(&self) -> Option<&str> {
        if self.bin.is_some() || self.runner != Runner::Uvx || self.package().is_none() {
            return self.bin.as_deref();
        }
        // uvx runs the command that is spelt as the package was.
        self.operand.split(|c| "[@<>=!~ ".contains(c)).next()
    }
}

impl<'a> Words<'a> {
    fn sort(runner: Runner, arguments: &[&'a str]) -> Result<Self, Unlockable> {
        let mut sorted = Self::default();
        let mut rest = arguments.iter().copied();
        while let Some(word) = rest.next() {
            if word == "--" {
                break;
            }
            if word.starts_with('-') {
                sorted.add_flag(runner, word, &mut rest)?;
                continue;
            }
            sorted.operands.push(word);
            // `npm exec` takes flags for its own wherever they stand, up to a `--`.
            if runner != Runner::NpmExec {
                break;
            }
        }
        sorted.operands.extend(rest);
        Ok(sorted)
    }

    fn add_flag(
        &mut self,
        runner: Runner,
        word: &'a str,
        rest: &mut impl Iterator<Item = &'a str>,
    ) -> Result<(), Unlockable> {
        let (name, attached) = split_flag(runner, word);
        let unlockable = || Unlockable::Flag(name.to_owned());
        let flag = flags::find(runner, name).ok_or_else(unlockable)?;
        let value = match (flag.takes_value, attached) {
            (true, Some(value)) => value,
            (true, None) => rest.next().ok_or(Unlockable::NoPackage)?,
            (false, None | Some("true")) => "",
            (false, Some(_)) => return Err(unlockable()),
        };
        match flag.meaning {
            Meaning::Nothing => {}
            Meaning::Package => self.packages.push(value),
            Meaning::With => self.options.with.extend(split_requirements(value)),
            Meaning::Python => self.options.python = Some(value.to_owned()),
            Meaning::NoDownload => self.never_downloads = true,
            Meaning::AlwaysDownload => self.always_downloads = true,
            Meaning::Setting => {
                let name = flag.names.first().copied().unwrap_or(name);
                let written =
                    if flag.takes_value { format!("{name}={value}") } else { name.to_owned() };
                self.options.flags.push(written);
            }
        }
        Ok(())
    }
}

/// To uvx, `python`, `python3.12` and `python@3.12` are the interpreter, and not a package.
fn is_python(operand: &str) -> bool {
    let version = operand.strip_prefix("python").or_else(|| operand.strip_prefix("pypy"));
    version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || ".@".contains(c)))
}

/// Splits `--python=3.12`, and for uvx also `-p3.12`, into the flag's name and its value.
fn split_flag(runner: Runner, word: &str) -> (&str, Option<&str>) {
    if runner == Runner::Uvx
        && let Some((name, value)) = word.split_at_checked(2)
        && !value.is_empty()
        && flags::find(runner, name).is_some_and(|flag| flag.takes_value)
    {
        return (name, Some(value.trim_start_matches('=')));
    }
    match word.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (word, None),
    }
}

/// Leaves out the arguments, which may hold a secret.
impl fmt::Debug for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invocation")
            .field("spec", &self.spec)
            .field("bin", &self.bin)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Invocation, Unlockable> {
        Invocation::read(&line.split(' ').collect::<Vec<_>>())
    }

    #[test]
    fn each_runner_gives_its_command_the_arguments_that_it_would() {
        for (line, spec, command, args) in [
            ("npx -y @a/b@1.0.0 -y x", "npm:@a/b@1.0.0", None, "-y x"),
            ("npx a -- x", "npm:a", None, "-- x"),
            ("npx -- a x", "npm:a", None, "x"),
            ("npm exec a x -y -- --z", "npm:a", None, "x --z"),
            ("npx --loglevel error -p a b c", "npm:a", Some("b"), "c"),
            ("/bin/uvx --from=a==2 b c", "pypi:a==2", Some("b"), "c"),
            ("uvx A_b[x]@2 --python 3", "pypi:a-b[x]==2", Some("A_b"), "--python 3"),
            ("uvx --from git+https://h.test/a@v1 b", "pypi:git+https://h.test/a@v1", Some("b"), ""),
        ] {
            let found = read(line).unwrap();
            assert_eq!((&*found.spec.to_string(), found.command()), (spec, command), "{line}");
            assert_eq!(found.args.join(" "), args, "{line}");
        }
    }

    #[test]
    fn flags_that_decide_the_install_are_kept() {
        let uvx = read("uvx -p3.12 --with a[x,y],b>=1,<2 -w c -i https://h.test --no-index d");
        let options = uvx.unwrap().options;
        assert_eq!(options.python.as_deref(), Some("3.12"));
        assert_eq!(options.with, ["a[x,y]", "b>=1,<2", "c"]);
        assert_eq!(options.flags, ["--index-url=https://h.test", "--no-index"]);

        let npx = read("npx --@a:registry https://h.test -p b -p c d").unwrap().options;
        assert_eq!(
            (npx.flags, npx.with),
            (vec!["--@a:registry=https://h.test".into()], vec!["c".into()])
        );
    }

    #[test]
    fn what_an_install_would_lose_is_refused() {
        let flag = |name: &str| Unlockable::Flag(name.to_owned());
        for (line, reason) in [
            ("npx --prefix=/a b", flag("--prefix")),
            ("npx --yes=false b", flag("--yes")),
            ("npm exec a --port 1", flag("--port")),
            ("uvx --with-editable . a", flag("--with-editable")),
            ("uvx --from ./a b", Unlockable::Source),
            ("uvx --with ./a b", Unlockable::FurtherSource),
            ("npx -y", Unlockable::NoPackage),
            ("uvx --with a python@3.12 b.py", Unlockable::NoPackage),
            ("node a@1.0.0", Unlockable::NoRunner),
        ] {
            assert_eq!(read(line), Err(reason), "{line}");
        }
    }
}
