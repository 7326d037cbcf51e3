//! pnpm, Yarn and Bun have settings of their own, which npm cannot be given.

use std::path::PathBuf;

use stockade_manifest::runner::Runner;

use crate::packages::runner_context::RunnerContext;
use crate::packages::settings::read_text_or_empty;
use crate::{Error, PackageError};

/// Parts of the names of the keys for registries and cooldowns, in lower case and without `-` or `_`.
const REGISTRY_WORDS: &[&str] = &["registr", "scopes"];
const COOLDOWN_WORDS: &[&str] = &["minimumreleaseage", "minimalagegate"];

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
    let all_words = [REGISTRY_WORDS, COOLDOWN_WORDS].concat();
    for variable in context.variables() {
        if variable.key.to_lowercase().starts_with(variable_prefix)
            && mentions(&variable.key, &all_words)
        {
            return refusal(variable.set_by.name);
        }
    }

    let mut folders: Vec<PathBuf> =
        context.folder.iter().flat_map(|folder| folder.ancestors()).map(Into::into).collect();
    folders.push(context.user.home.clone());
    for folder in folders {
        for name in names {
            let path = folder.join(name);
            let words = if *name == ".npmrc" { COOLDOWN_WORDS } else { &all_words };
            let text = read_text_or_empty(&path)?;
            if text.lines().any(|line| {
                mentions(line.split(['=', ':', '#', ';']).next().unwrap_or_default(), words)
            }) {
                return refusal(context.user.abbreviate(&path));
            }
        }
    }
    Ok(())
}

fn mentions(key: &str, words: &[&str]) -> bool {
    let key = key.to_lowercase().replace(['-', '_'], "");
    words.iter().any(|word| key.contains(word))
}
