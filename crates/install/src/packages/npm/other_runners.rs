//! pnpm, Yarn and Bun have settings of their own, which npm cannot be given.

use std::path::PathBuf;

use stockade_manifest::runner::Runner;

use crate::packages::runner_context::RunnerContext;
use crate::packages::settings::read_text_or_empty;
use crate::{Error, PackageError};

/// The keys for registries and cooldowns, in lower case and without `-` or `_`.
const REGISTRY_KEYS: &[&str] =
    &["registry", "registries", "scopes", "npmregistryserver", "npmscopes"];
const COOLDOWN_KEYS: &[&str] = &["minimumreleaseage", "npmminimalagegate"];

/// Fails if the runner has a setting of its own for a registry or a cooldown.
pub(super) fn check(context: &RunnerContext) -> Result<(), Error> {
    let Some(runner) = context.runner else { return Ok(()) };
    let (variable_prefix, names): (_, &[&str]) = match runner {
        Runner::PnpmDlx => (
            "pnpm_config_",
            &["pnpm-workspace.yaml", ".config/pnpm/rc", ".config/pnpm/config.yaml", ".npmrc"],
        ),
        Runner::YarnDlx => ("yarn_", &[".yarnrc.yml"]),
        Runner::Bunx => ("bun_config_", &["bunfig.toml", ".bunfig.toml", ".config/.bunfig.toml"]),
        Runner::Npx | Runner::NpmExec | Runner::Uvx | Runner::PipxRun => return Ok(()),
    };
    let refusal = |set_by| Err(PackageError::OtherRunnersSettings { runner, set_by }.into());
    let all_keys = [REGISTRY_KEYS, COOLDOWN_KEYS].concat();
    for variable in context.variables() {
        let name = variable.key.to_lowercase();
        if name.strip_prefix(variable_prefix).is_some_and(|key| is_among(key, &all_keys)) {
            return refusal(variable.set_by.name);
        }
    }

    let mut folders: Vec<PathBuf> =
        context.folder.iter().flat_map(|folder| folder.ancestors()).map(Into::into).collect();
    folders.push(context.user.home.clone());
    for folder in folders {
        for name in names {
            let path = folder.join(name);
            let keys = if *name == ".npmrc" { COOLDOWN_KEYS } else { &all_keys };
            let text = read_text_or_empty(&path)?;
            if text.lines().filter_map(key_of).any(|key| is_among(key, keys)) {
                return refusal(context.user.abbreviate(&path));
            }
        }
    }
    Ok(())
}

/// Returns the last part of the key or the table that a line of INI, TOML or YAML starts with.
fn key_of(line: &str) -> Option<&str> {
    let line = line.trim();
    if line.starts_with(['#', ';', '-']) {
        return None;
    }
    let (key, _) = line.split_once(['=', ']']).or_else(|| line.split_once(':'))?;
    key.trim_matches(['[', '"', '\'', ' ']).rsplit(['.', ':']).next()
}

fn is_among(key: &str, keys: &[&str]) -> bool {
    keys.contains(&&*key.to_lowercase().replace(['-', '_'], ""))
}
