//! Commands such as `npx` and `uvx`, which download a package and run it.

use stockade_types::package::{Ecosystem, Package};

/// Each runner's words, and where its packages come from.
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

/// A runner's command, understood well enough to install its package instead.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invocation {
    pub package: Package,
    /// Which of the package's commands, if one was named.
    pub bin: Option<String>,
    /// The Python version that was asked for.
    pub python: Option<String>,
    pub args: Vec<String>,
}

pub fn program_name(command: &str) -> &str {
    command.rsplit('/').next().unwrap_or_default()
}

/// If the words start a runner: its ecosystem, and the words after it.
pub fn split<'w, 'a>(words: &'w [&'a str]) -> Option<(Ecosystem, &'w [&'a str])> {
    let (command, rest) = words.split_first()?;
    RUNNERS.iter().find_map(|(runner, ecosystem)| {
        let rest = rest.strip_prefix(&runner[1..])?;
        (runner[0] == program_name(command)).then_some((*ecosystem, rest))
    })
}

impl Invocation {
    /// `None` for any other command, and for a flag whose effect an install would lose.
    pub fn parse(words: &[&str]) -> Option<Self> {
        let (ecosystem, rest) = split(words)?;
        let mut rest = rest.iter().copied();
        let (mut from, mut python) = (None, None);
        let target = loop {
            let word = rest.next()?;
            let (flag, attached) = word.split_once('=').map_or((word, None), |(f, v)| (f, Some(v)));
            let setting = match (ecosystem, flag) {
                _ if !word.starts_with('-') => break word,
                (_, "-y" | "--yes" | "-q" | "--quiet" | "--silent" | "--") => continue,
                (Ecosystem::Npm, "-p" | "--package") => &mut from,
                (Ecosystem::Pypi, "--from" | "--spec") => &mut from,
                (Ecosystem::Pypi, "-p" | "--python") => &mut python,
                _ => return None,
            };
            if setting.replace(attached.or_else(|| rest.next())?).is_some() {
                return None;
            }
        };
        // A path would be started to ask its version, and the manifest chose it.
        if python.is_some_and(|version| !version.chars().all(|c| c.is_ascii_digit() || c == '.')) {
            return None;
        }
        Some(Self {
            package: Package::parse(ecosystem, from.unwrap_or(target)).ok()?,
            bin: from.map(|_| target.to_owned()),
            python: python.map(str::to_owned),
            args: rest.map(str::to_owned).collect(),
        })
    }

    /// The invocation, if it becomes a locked install.
    pub fn pinned(words: &[&str]) -> Option<Self> {
        Self::parse(words).filter(|invocation| invocation.package.is_exact())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pinned(line: &str) -> Option<String> {
        let found = Invocation::pinned(&line.split(' ').collect::<Vec<_>>())?;
        Some(format!("{} {:?} {:?}", found.package, found.bin, found.args))
    }

    #[test]
    fn pinned_runners_become_installs() {
        assert_eq!(pinned("npx -y @a/b@1.0.0 -y x").unwrap(), r#"npm:@a/b@1.0.0 None ["-y", "x"]"#);
        assert_eq!(pinned("/bin/uvx --from=a==2 b c").unwrap(), r#"pypi:a==2 Some("b") ["c"]"#);
        assert_eq!(pinned("uvx a==2").unwrap(), "pypi:a==2 None []");
        for other in ["npx -y a", "npx a@latest", "uvx --with b a==1", "node a@1.0.0", "npx"] {
            assert_eq!(pinned(other), None, "{other}");
        }
    }
}
