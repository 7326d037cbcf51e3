//! The flags that runners take, and what each means for an install.

use self::Meaning::{AlwaysDownload, NoDownload, Nothing, Package, Python, Setting, With};
use super::Runner;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    /// It changes nothing about what is installed.
    Nothing,
    Package,
    With,
    Python,
    /// The runner must run a copy that is installed already.
    NoDownload,
    /// The runner must not run a copy that is installed already.
    AlwaysDownload,
    /// It is passed on to the package manager, under its first name.
    Setting,
}

#[derive(Clone, Copy)]
pub(super) struct Flag {
    pub(super) names: &'static [&'static str],
    pub(super) takes_value: bool,
    pub(super) meaning: Meaning,
}

const fn switch(names: &'static [&'static str], meaning: Meaning) -> Flag {
    Flag { names, takes_value: false, meaning }
}

const fn valued(names: &'static [&'static str], meaning: Meaning) -> Flag {
    Flag { names, takes_value: true, meaning }
}

const EVERY_RUNNER: &[Flag] = &[switch(&["--yes", "-y", "--quiet", "-q", "--silent"], Nothing)];

/// `--@SCOPE:registry`, which has no fixed name.
const SCOPE_REGISTRY: Flag = valued(&[], Setting);

const NPM: &[Flag] = &[
    switch(&["--y", "-s", "--verbose", "--no-progress", "--no-color", "--no-audit"], Nothing),
    switch(&["--no-fund", "--no-update-notifier", "--prefer-online", "--prefer-offline"], Nothing),
    switch(&["--ignore-scripts"], Nothing),
    valued(&["--loglevel", "--cache"], Nothing),
    valued(&["--package", "-p"], Package),
    switch(&["--no-install", "--no", "--offline"], NoDownload),
    valued(&["--registry", "--reg"], Setting),
    valued(&["--userconfig"], Setting),
    valued(&["--tag"], Setting),
    valued(&["--before"], Setting),
    valued(&["--min-release-age"], Setting),
    valued(&["--omit"], Setting),
    valued(&["--allow-git"], Setting),
    switch(&["--legacy-peer-deps"], Setting),
    switch(&["--force", "-f"], Setting),
];

const UV: &[Flag] = &[
    switch(&["-qq", "--verbose", "-v", "-vv", "--no-progress", "--compile-bytecode"], Nothing),
    switch(&["--no-python-downloads", "--no-env-file", "--no-cache", "-n", "--refresh"], Nothing),
    valued(&["--color", "--cache-dir", "--link-mode", "--refresh-package"], Nothing),
    valued(&["--from"], Package),
    valued(&["--with", "-w"], With),
    valued(&["--python", "-p"], Python),
    switch(&["--offline"], NoDownload),
    switch(&["--isolated"], AlwaysDownload),
    valued(&["--index"], Setting),
    valued(&["--default-index"], Setting),
    valued(&["--index-url", "-i"], Setting),
    valued(&["--extra-index-url"], Setting),
    valued(&["--find-links", "-f"], Setting),
    switch(&["--no-index"], Setting),
    valued(&["--index-strategy"], Setting),
    valued(&["--resolution"], Setting),
    valued(&["--prerelease"], Setting),
    valued(&["--exclude-newer"], Setting),
    valued(&["--exclude-newer-package"], Setting),
    valued(&["--constraints", "--constraint", "-c"], Setting),
    valued(&["--overrides", "--override"], Setting),
    valued(&["--torch-backend"], Setting),
    valued(&["--allow-insecure-host", "--trusted-host"], Setting),
    switch(&["--native-tls", "--system-certs"], Setting),
    valued(&["--config-file"], Setting),
    switch(&["--no-config"], Setting),
];

const PIPX: &[Flag] = &[
    switch(&["--verbose", "-v", "--no-cache"], Nothing),
    valued(&["--spec"], Package),
    valued(&["--with"], With),
    valued(&["--python"], Python),
    valued(&["--index-url", "-i"], Setting),
];

/// `None` for a flag whose effect an install would lose.
pub(super) fn find(runner: Runner, name: &str) -> Option<Flag> {
    let own = match runner {
        Runner::Uvx => UV,
        Runner::PipxRun => PIPX,
        _ if name.starts_with("--@") && name.ends_with(":registry") => return Some(SCOPE_REGISTRY),
        // To npm itself, `-p` means `--parseable`.
        Runner::NpmExec if name == "-p" => return None,
        Runner::Npx | Runner::NpmExec | Runner::PnpmDlx | Runner::YarnDlx | Runner::Bunx => NPM,
    };
    own.iter().chain(EVERY_RUNNER).find(|flag| flag.names.contains(&name)).copied()
}

/// Whether a flag, written as `--NAME` or `--NAME=VALUE`, may be passed on to a package manager.
pub fn is_setting_flag(runner: Runner, written: &str) -> bool {
    let name = written.split('=').next().unwrap_or_default();
    find(runner, name).is_some_and(|flag| {
        let is_first_name = flag.names.first().is_none_or(|first| *first == name);
        flag.meaning == Setting && is_first_name && (!flag.takes_value || written.contains('='))
    })
}

/// Splits a `--with` at the commas between requirements, as in `a[x,y],b>=1,<2`.
pub fn split_requirements(list: &str) -> Vec<String> {
    let mut requirements: Vec<String> = Vec::new();
    for part in list.split(',').map(str::trim) {
        let is_comparison = part.starts_with(['<', '>', '=', '!', '~']);
        match requirements.last_mut() {
            Some(last) if is_comparison || (last.contains('[') && !last.contains(']')) => {
                last.push(',');
                last.push_str(part);
            }
            _ => requirements.push(part.to_owned()),
        }
    }
    requirements
}
