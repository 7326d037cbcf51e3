//! Adds, refreshes, lists and removes marketplaces of oracles.

use std::path::{Path, PathBuf};

use stockade_install::marketplace::{self, FetchedIndex, saved_index, staleness};
use stockade_manifest::marketplace::identity::{Flaws, Pattern};
use stockade_manifest::marketplace::index::Index;
use stockade_manifest::marketplace::{Marketplace, Signer};
use stockade_policy::rules::Rules;
use stockade_store::audit::ChangeEvent;
use stockade_store::{Error as StoreError, InstalledOracle, file};
use stockade_types::{ExtensionKind, MarketplaceName, OracleName};

use crate::commit::commit_unasked;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};
use crate::wording::count;

const MAX_KEY_FILE_BYTES: u64 = 64 * 1024;

pub struct Listed {
    pub marketplace: Marketplace,
    /// The last index that was verified.
    pub index: Option<Index>,
    pub is_stale: bool,
}

pub fn list(ops: &Ops) -> Result<Vec<Listed>, Error> {
    let rules = ops.rules()?;
    let mut listed = Vec::new();
    for marketplace in rules.config.marketplaces.clone() {
        let index = saved_index(ops.user(), &marketplace.name)?;
        let is_stale =
            index.as_ref().is_none_or(|index| staleness(&marketplace.name, index).is_some());
        listed.push(Listed { marketplace, index, is_stale });
    }
    warn_of_stale_indexes(ops, &rules);
    Ok(listed)
}

pub(crate) fn warn_of_stale_indexes(ops: &Ops, rules: &Rules) {
    for Marketplace { name, .. } in &rules.config.marketplaces {
        if let Ok(Some(index)) = saved_index(ops.user(), name)
            && let Some(warning) = staleness(name, &index)
        {
            ops.warn(&format!("{warning} (run `stockade marketplace refresh`)"));
        }
    }
}

/// A marketplace from the config. A front end cannot make one up.
pub struct Configured(pub(crate) Marketplace);

/// The marketplace of that name, or else all of them. The result is never empty.
pub fn select(ops: &Ops, name: Option<&str>) -> Result<Vec<Configured>, Error> {
    let rules = ops.rules()?;
    match name {
        Some(name) => Ok(vec![find(&rules, name)?]),
        None if rules.config.marketplaces.is_empty() => Err(Error::NoMarketplaces),
        None => Ok(rules.config.marketplaces.into_iter().map(Configured).collect()),
    }
}

pub(crate) fn find(rules: &Rules, name: &str) -> Result<Configured, Error> {
    match rules.config.marketplaces.iter().find(|marketplace| marketplace.name == name) {
        Some(marketplace) => Ok(Configured(marketplace.clone())),
        None => Err(Error::NoMarketplace(name.to_owned())),
    }
}

impl Configured {
    pub fn name(&self) -> &MarketplaceName {
        &self.0.name
    }

    /// Fetches the index and saves it.
    pub fn refresh(&self, ops: &Ops) -> Result<Index, Error> {
        let index = commit_unasked(ops, SaveIndex(FetchedIndex::download(&self.0)?))?;
        if let Some(warning) = staleness(self.name(), &index) {
            ops.warn(&warning);
        }
        Ok(index)
    }
}

/// Saves a verified index, and stops the installed oracles that it yanks.
struct SaveIndex<'a>(FetchedIndex<'a>);

impl Plan for SaveIndex<'_> {
    type Outcome = Index;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Index>, Error> {
        let Self(fetched) = self;
        let mut events = Vec::new();
        for InstalledOracle { name, version, .. } in fetched.save(ops.user())? {
            ops.warn(&format!("`{name}` {version} has been yanked, and no longer runs"));
            let kind = ExtensionKind::Oracle;
            events.push(ChangeEvent::OracleYanked { addon: name, kind, version });
        }
        Ok(Done::logged(fetched.index, events))
    }
}

pub enum SignerChoice {
    /// The PEM file of the key that the marketplace signs with.
    KeyFile(PathBuf),
    Keyless {
        identity_regexp: String,
        oidc_issuer: String,
    },
}

/// A marketplace as the user describes it, before anything is downloaded.
pub struct NewMarketplace {
    marketplace: Marketplace,
    flaws: Option<Flaws>,
}

impl NewMarketplace {
    pub fn check(
        ops: &Ops,
        name: &str,
        index_url: String,
        signer: SignerChoice,
    ) -> Result<Self, Error> {
        let rules = ops.rules()?;
        let name: MarketplaceName = name.parse()?;
        marketplace::check_is_new(&rules.config.marketplaces, &name)?;
        marketplace::check_index_url(&index_url)?;
        rules.check_installs_open()?;
        let mut flaws = None;
        let signer = match signer {
            SignerChoice::KeyFile(path) => Signer::Key { public_key: read_public_key(&path)? },
            SignerChoice::Keyless { identity_regexp, oidc_issuer } => {
                flaws = Pattern::new(&identity_regexp)?.flaws();
                Signer::Keyless { identity_regexp, oidc_issuer }
            }
        };
        Ok(Self { marketplace: Marketplace { name, index_url, signer }, flaws })
    }

    /// How the identity pattern matches more signers than the user probably meant.
    pub fn flaws(&self) -> Option<&Flaws> {
        self.flaws.as_ref()
    }

    /// Downloads and verifies the index.
    pub fn plan(&self) -> Result<Add<'_>, Error> {
        Ok(Add {
            marketplace: &self.marketplace,
            fetched: FetchedIndex::download(&self.marketplace)?,
        })
    }
}

fn read_public_key(path: &Path) -> Result<String, StoreError> {
    let bytes = file::read(path, MAX_KEY_FILE_BYTES)?;
    let pem = stockade_document::decode(&bytes).map_err(StoreError::invalid(path))?;
    marketplace::public_key_in(&pem).map_err(StoreError::invalid(path))
}

pub struct Add<'a> {
    marketplace: &'a Marketplace,
    fetched: FetchedIndex<'a>,
}

impl Add<'_> {
    pub fn marketplace(&self) -> &Marketplace {
        self.marketplace
    }

    pub fn index(&self) -> &Index {
        &self.fetched.index
    }

    /// A warning, if the index is so old that a yank may have been missed.
    pub fn staleness(&self) -> Option<String> {
        staleness(&self.marketplace.name, self.index())
    }
}

impl Plan for Add<'_> {
    type Outcome = MarketplaceName;

    fn consent(&self) -> Consent {
        Consent::TypedName { name: self.marketplace.name.to_string(), purpose: "add it" }
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<MarketplaceName>, Error> {
        self.fetched.add_to_config(ops.user())?;
        let event = ChangeEvent::MarketplaceAdded { marketplace: self.marketplace.clone() };
        Ok(Done::logged(self.marketplace.name.clone(), [event]))
    }
}

/// Removes a marketplace, with the oracles that were installed from it.
pub struct Remove {
    name: MarketplaceName,
    oracles: Vec<OracleName>,
}

impl Remove {
    pub fn plan(ops: &Ops, name: &str) -> Result<Self, Error> {
        let name = find(&ops.rules()?, name)?.0.name;
        let mut installed = ops.store().installed_oracles()?;
        installed.retain(|oracle| oracle.marketplace == name);
        Ok(Self { name, oracles: installed.into_iter().map(|oracle| oracle.name).collect() })
    }
}

impl Plan for Remove {
    type Outcome = ();

    fn consent(&self) -> Consent {
        let oracles = count(self.oracles.len(), "oracle");
        Consent::Confirm(format!("Remove {}, and the {oracles} installed from it?", self.name))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<()>, Error> {
        let Self { name, oracles } = self;
        marketplace::remove(ops.user(), &name)?;
        Ok(Done::logged((), [ChangeEvent::MarketplaceRemoved { marketplace: name, oracles }]))
    }
}
