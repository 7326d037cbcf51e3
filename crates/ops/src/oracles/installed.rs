//! Finds, verifies and removes the oracles that were installed from marketplaces.

use serde::Serialize;
use stockade_diagnostics::explain;
use stockade_install::marketplace::{remove_oracle, verify_oracle};
use stockade_store::InstalledOracle;
use stockade_store::audit::ChangeEvent;
use stockade_types::{ExtensionKind, OracleName};

use super::info::catalog;
use crate::context::Ops;
use crate::error::Error;
use crate::marketplaces::Configured;
use crate::plan::{Committing, Consent, Done, Plan};

/// `[MARKETPLACE/]NAME[@VERSION]`
pub(super) struct Reference<'a> {
    pub(super) marketplace: Option<&'a str>,
    pub(super) name: &'a str,
    pub(super) version: Option<&'a str>,
}

impl<'a> Reference<'a> {
    pub(super) fn parse(typed: &'a str) -> Self {
        let (marketplace, rest) = match typed.split_once('/') {
            Some((marketplace, rest)) => (Some(marketplace), rest),
            None => (None, typed),
        };
        match rest.split_once('@') {
            Some((name, version)) => {
                Self { marketplace, name, version: Some(version.trim_start_matches('v')) }
            }
            None => Self { marketplace, name: rest, version: None },
        }
    }

    fn names(&self, oracle: &InstalledOracle) -> bool {
        self.name == oracle.name && self.marketplace.is_none_or(|name| name == oracle.marketplace)
    }
}

/// The installed oracle that `typed` names, or else all of them.
pub(super) fn select(ops: &Ops, typed: Option<&str>) -> Result<Vec<InstalledOracle>, Error> {
    match typed {
        Some(typed) => Ok(vec![find(ops, typed)?]),
        None => Ok(ops.store().installed_oracles()?),
    }
}

fn find(ops: &Ops, typed: &str) -> Result<InstalledOracle, Error> {
    let reference = Reference::parse(typed);
    let mut installed = ops.store().installed_oracles()?.into_iter();
    if let Some(oracle) = installed.find(|oracle| reference.names(oracle)) {
        return Ok(oracle);
    }
    let name = typed.split('@').next().unwrap_or(typed).to_owned();
    if catalog(ops.user()).is_bundled(&name) {
        Err(Error::OracleIsBundled(name))
    } else {
        Err(Error::OracleNotInstalled(name))
    }
}

#[derive(Serialize)]
pub struct Verification {
    pub name: OracleName,
    pub version: String,
    pub ok: bool,
    pub error: Option<String>,
}

/// Checks hashes and signatures, after refreshing the indexes to learn of yanks.
pub fn verify(ops: &Ops, typed: Option<&str>) -> Result<Vec<Verification>, Error> {
    let rules = ops.rules()?;
    let wanted = select(ops, typed)?;
    for marketplace in &rules.config.marketplaces {
        if wanted.iter().any(|oracle| oracle.marketplace == marketplace.name)
            && let Err(error) = Configured(marketplace.clone()).refresh(ops)
        {
            ops.warn(&format!("a yank may have been missed: {}", explain(&error)));
        }
    }

    let catalog = catalog(ops.user());
    let mut results = Vec::new();
    // The oracles are read again, since a refresh may have marked one as yanked.
    for oracle in select(ops, typed)? {
        let verified = verify_oracle(ops.user(), &rules, &catalog, &oracle);
        let InstalledOracle { name, version, .. } = oracle;
        let error = verified.err().map(|error| explain(&error));
        results.push(Verification { name, version, ok: error.is_none(), error });
    }
    Ok(results)
}

pub struct Remove(InstalledOracle);

impl Remove {
    pub fn plan(ops: &Ops, typed: &str) -> Result<Self, Error> {
        let oracle = find(ops, typed)?;
        if Reference::parse(typed).version.is_some_and(|version| version != oracle.version) {
            return Err(Error::OtherOracleVersion { installed: oracle.version });
        }
        Ok(Self(oracle))
    }
}

impl Plan for Remove {
    type Outcome = OracleName;

    fn consent(&self) -> Consent {
        Consent::Confirm(format!("Remove {} {}?", self.0.name, self.0.version))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<OracleName>, Error> {
        let InstalledOracle { name, version, .. } = self.0;
        remove_oracle(ops.user(), &name)?;
        let kind = ExtensionKind::Oracle;
        Ok(Done::logged(name.clone(), [ChangeEvent::OracleRemoved { addon: name, kind, version }]))
    }
}
