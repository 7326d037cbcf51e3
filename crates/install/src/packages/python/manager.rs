//! Chooses between uv and pip, and reads the settings of the one that is chosen.

use std::path::PathBuf;

use stockade_launch::program;
use stockade_manifest::runner::Runner;

use super::index::Index;
use super::{pip_settings, uv_settings};
use crate::packages::RunnerContext;
use crate::{Error, PackageError};

pub(super) struct Manager {
    /// `None` stands for pip.
    pub(super) uv: Option<PathBuf>,
    pub(super) index: Index,
}

impl Manager {
    pub(super) fn find(runner: &RunnerContext) -> Result<Self, Error> {
        if runner.runner == Some(Runner::PipxRun) {
            return Ok(Self { uv: None, index: pip_settings::read(runner)? });
        }
        let mut for_uv = uv_settings::read(runner)?;
        let Ok(uv) = program::on_path(&runner.user, "uv") else {
            let index = pip_settings::read(runner)?;
            check_nothing_lost(runner, &for_uv, &index)?;
            return Ok(Self { uv: None, index });
        };
        if runner.runner.is_none()
            && let Ok(for_pip) = pip_settings::read(runner)
            && let Some(unused) = for_pip.sources.origins().next()
            && for_uv.sources.origins().all(|used| used != unused)
        {
            for_uv.sources.notes.push(format!(
                "pip's index, {unused}, is not used: uv does not read pip's settings"
            ));
        }
        Ok(Self { uv: Some(uv), index: for_uv })
    }
}

/// pip can stand in for uv only if uv's settings decide nothing that pip's do not.
fn check_nothing_lost(
    runner: &RunnerContext,
    for_uv: &Index,
    for_pip: &Index,
) -> Result<(), PackageError> {
    if let Some(flag) = runner.flags.first() {
        return Err(PackageError::NeedsUv(format!("--{}", flag.key)));
    }
    if for_uv.sources.cooldown.is_some() && for_pip.sources.cooldown.is_none() {
        return Err(PackageError::NeedsUv("`exclude-newer`".to_owned()));
    }
    let is_known = |address: &str| {
        for_pip
            .sources
            .registries
            .iter()
            .any(|known| known.address.trim_end_matches('/') == address.trim_end_matches('/'))
    };
    match for_uv.sources.registries.iter().find(|registry| !is_known(&registry.address)) {
        Some(registry) => {
            Err(PackageError::NeedsUv(format!("the index in {}", registry.set_by.name)))
        }
        None => Ok(()),
    }
}
