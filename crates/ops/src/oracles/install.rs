//! Installs an oracle from a marketplace, or another version of an installed one.

use stockade_diagnostics::{explain, text};
use stockade_install::marketplace::{OracleCandidate, saved_index, verify_oracle};
use stockade_launch::oracle::Origin;
use stockade_manifest::marketplace::Marketplace;
use stockade_manifest::marketplace::index::{Index, Listing};
use stockade_manifest::oracle::MeaningChange;
use stockade_store::InstalledOracle;
use stockade_store::audit::{ChangeEvent, OracleVersion};
use stockade_types::ExtensionKind;

use super::info::{OracleInfo, catalog};
use super::installed::Reference;
use crate::context::Ops;
use crate::error::Error;
use crate::marketplaces::{self, Configured};
use crate::plan::{Committing, Consent, Done, Plan};

pub enum Lookup {
    /// The oracle of this name is part of Stockade.
    Bundled(String),
    Listed(Release),
}

/// An oracle in a verified index.
pub struct Release {
    pub(super) marketplace: Marketplace,
    pub(super) listing: Listing,
    /// `None` stands for the newest version.
    pub(super) version: Option<String>,
}

/// Finds the one marketplace that lists `[MARKETPLACE/]NAME[@VERSION]`.
pub fn look_up(ops: &Ops, typed: &str) -> Result<Lookup, Error> {
    let reference = Reference::parse(typed);
    let name = reference.name.to_owned();
    let may_be_bundled = matches!(reference.marketplace, None | Some("official"));
    if may_be_bundled && catalog(ops.user()).is_bundled(&name) {
        return Ok(Lookup::Bundled(name));
    }

    let indexes = refresh_indexes(ops, &reference)?;
    let listings_found: Vec<_> = indexes
        .iter()
        .filter_map(|(marketplace, index)| Some((marketplace, index.listing(&name)?)))
        .collect();
    match listings_found[..] {
        [(marketplace, listing)] => Ok(Lookup::Listed(Release {
            marketplace: marketplace.clone(),
            listing: listing.clone(),
            version: reference.version.map(str::to_owned),
        })),
        [] => {
            let listings = indexes.iter().flat_map(|(_, index)| &index.plugins);
            let closest = text::closest(&name, listings.map(|listing| listing.name.as_str()));
            Err(Error::OracleNotListed { closest: closest.map(str::to_owned), name })
        }
        [(first, _), ..] => Err(Error::OracleAmbiguous {
            name,
            count: listings_found.len(),
            first: first.name.clone(),
        }),
    }
}

/// A marketplace that cannot be refreshed is skipped, unless it was named or last had the oracle.
/// Another marketplace could otherwise supply the name while the usual one is down.
fn refresh_indexes(ops: &Ops, wanted: &Reference<'_>) -> Result<Vec<(Marketplace, Index)>, Error> {
    let had_it = |marketplace: &Configured| match saved_index(ops.user(), marketplace.name()) {
        Ok(Some(index)) => index.listing(wanted.name).is_some(),
        _ => false,
    };
    let mut indexes = Vec::new();
    for marketplace in marketplaces::select(ops, wanted.marketplace)? {
        match marketplace.refresh(ops) {
            Ok(index) => indexes.push((marketplace.0, index)),
            Err(error) if wanted.marketplace.is_some() || had_it(&marketplace) => {
                return Err(error);
            }
            Err(error) => ops.warn(&explain(&error)),
        }
    }
    Ok(indexes)
}

impl Release {
    /// Downloads and verifies the manifest. The binary is downloaded only after consent.
    pub fn plan(&self, ops: &Ops) -> Result<Install<'_>, Error> {
        let rules = ops.rules()?;
        let catalog = catalog(ops.user());
        let user = ops.user();
        let candidate = OracleCandidate::of(
            user,
            &rules,
            &catalog,
            &self.marketplace,
            &self.listing,
            self.version.as_deref(),
        )?;
        let is_installed = candidate.replaces.as_ref() == Some(&candidate.record)
            && verify_oracle(user, &rules, &catalog, &candidate.record).is_ok();
        let origin = Origin::Marketplace(self.marketplace.name.clone());
        let info = OracleInfo::new(user, candidate.manifest.clone(), origin);
        Ok(Install { candidate, info, is_installed })
    }
}

pub struct Install<'a> {
    candidate: OracleCandidate<'a>,
    info: OracleInfo,
    is_installed: bool,
}

/// How the question compares with that of the installed version.
pub enum Comparison<'a> {
    /// No version is installed, or the question is the same.
    NoChange,
    Changed {
        installed_version: &'a str,
        changes: &'a [MeaningChange],
    },
    /// The installed manifest has been altered, so there is nothing to compare with.
    Unknown,
}

impl Install<'_> {
    pub fn info(&self) -> &OracleInfo {
        &self.info
    }

    /// Whether this very release is installed and intact, so that there is no need to go on.
    pub fn is_installed(&self) -> bool {
        self.is_installed
    }

    pub fn comparison(&self) -> Comparison<'_> {
        match (&self.candidate.changes, &self.candidate.replaces) {
            (None, _) => Comparison::Unknown,
            (Some(changes), Some(installed)) if !changes.is_empty() => {
                Comparison::Changed { installed_version: &installed.version, changes }
            }
            (Some(_), _) => Comparison::NoChange,
        }
    }
}

impl Plan for Install<'_> {
    type Outcome = OracleInfo;

    /// An agent relies on what an answer means, so a changed question takes more than a `y`.
    fn consent(&self) -> Consent {
        let InstalledOracle { name, version, .. } = &self.candidate.record;
        let typed_name = |purpose| Consent::TypedName { name: name.to_string(), purpose };
        match (self.comparison(), &self.candidate.replaces) {
            (Comparison::Changed { .. }, _) => typed_name("accept that it now asks this"),
            (Comparison::Unknown, _) => typed_name("accept this question"),
            (Comparison::NoChange, None) => Consent::Widening(format!("Install {name} {version}?")),
            (Comparison::NoChange, Some(installed)) => Consent::Widening(format!(
                "Install {name} {version} in place of {}?",
                installed.version
            )),
        }
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<OracleInfo>, Error> {
        let record = self.candidate.record.clone();
        let version = OracleVersion {
            addon: record.name,
            kind: ExtensionKind::Oracle,
            version: record.version,
            source: record.marketplace,
            manifest_sha256: record.manifest_sha256,
            binary_sha256: record.binary_sha256,
        };
        let event = match self.candidate.replaces {
            Some(_) => ChangeEvent::OracleUpdated(version),
            None => ChangeEvent::OracleInstalled(version),
        };
        self.candidate.install(ops.user())?;
        Ok(Done::logged(self.info, [event]))
    }
}
