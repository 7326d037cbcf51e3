//! Marketplaces of oracles: their indexes, and installs from them.

mod error;
mod oracles;
mod signature;

use std::sync::atomic::AtomicBool;

pub use self::error::Error;
pub use self::oracles::{Offer, remove_oracle, verify_oracle};
pub use self::signature::{check_signature, public_key_in};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use stockade_diagnostics::text;
use stockade_http::{Download, Url, is_private_channel};
use stockade_launch::UserContext;
use stockade_manifest::marketplace::Marketplace;
use stockade_manifest::marketplace::index::{BUNDLE_SUFFIX, Index};
use stockade_store::{InstalledOracle, WriteLock, file};
use stockade_types::{MarketplaceName, Sha256Hash};

const LARGEST_BUNDLE_BYTES: u64 = 1 << 20;
const STALE_AFTER_DAYS: i64 = 30;

/// A download whose signature holds.
pub(crate) struct Signed {
    bytes: Vec<u8>,
    bundle: Vec<u8>,
}

struct Wanted<'a> {
    what: &'a str,
    url: &'a str,
    bundle_url: &'a str,
    sha256: Option<Sha256Hash>,
    limit: u64,
}

pub fn check_index_url(url: &str) -> Result<(), Error> {
    let is_plain = |url: Url| {
        matches!(url.scheme(), "http" | "https")
            && !url.authority().contains('@')
            && url.query().or(url.fragment()).is_none()
    };
    match Url::parse(url).is_ok_and(is_plain) && is_private_channel(url) {
        true => Ok(()),
        false => Err(Error::new(
            "the index's address must be https, or on loopback, with no login, query or fragment",
            "write it as https://example.org/oracles/index.json",
        )),
    }
}

fn fetch(
    from: &Marketplace,
    Wanted { what, url, bundle_url, sha256, limit }: Wanted<'_>,
) -> Result<Signed, Error> {
    check_index_url(&from.index_url)?;
    let download = |what: &str, url: &str, limit| {
        let url = Url::parse(&from.index_url).and_then(|index| index.join(url)).ok();
        // Only an index that is on this machine itself may name a plain-text address there.
        let url = url.filter(|url| {
            url.scheme() == "https"
                || from.index_url.starts_with("http:") && is_private_channel(url.as_str())
        });
        let url = url.ok_or_else(|| {
            Error::new(format!("the address of {what} is not https"), "tell its maintainers")
        })?;
        let download = Download {
            url: url.as_str(),
            bearer: None,
            limit,
            interrupted: &AtomicBool::new(false),
        };
        download.to_vec().map_err(|source| Error::Download { what: what.to_owned(), source })
    };
    let bytes = download(what, url, limit)?;
    if let Some((listed, found)) = sha256.map(|listed| (listed.to_owned(), Sha256Hash::of(&bytes)))
        && listed != found
    {
        return Err(Error::WrongHash { what: what.to_owned(), found, listed });
    }
    let bundle = download(&format!("the signature of {what}"), bundle_url, LARGEST_BUNDLE_BYTES)?;
    check_signature(&from.signer, what, &bytes, &bundle).map(|()| Signed { bytes, bundle })
}

/// A marketplace's index as it is served now, verified and not yet kept.
pub struct Fetched<'a> {
    from: &'a Marketplace,
    pub index: Index,
    bytes: Vec<u8>,
}

impl<'a> Fetched<'a> {
    pub fn from(from: &'a Marketplace) -> Result<Self, Error> {
        let (what, url) = (&format!("the index of `{}`", from.name), &from.index_url);
        let wanted = Wanted {
            what,
            url,
            bundle_url: &format!("{url}{BUNDLE_SUFFIX}"),
            sha256: None,
            limit: file::LARGEST_BYTES,
        };
        let Signed { bytes, .. } = fetch(from, wanted)?;
        let index = Index::parse(&bytes).map_err(Error::malformed(what))?;
        // Once kept, it would make every later index look older.
        if index.generated.duration_since(Timestamp::now()) > SignedDuration::from_hours(24) {
            return Err(Error::new(
                format!("{what} is dated {}, in the future", index.generated),
                "check this machine's clock",
            ));
        }
        Ok(Self { from, index, bytes })
    }

    /// Writes the marketplace into the config.
    pub fn enlist(self, user: &UserContext) -> Result<(), Error> {
        let store = user.store.lock()?;
        check_is_new(&store.config()?.marketplaces, &self.from.name)?;
        let mut config = store.edit_config()?;
        config.put_listed(None, "marketplaces", &json!(self.from));
        file::write(&store.index_file(&self.from.name), &self.bytes)?;
        Ok(config.save()?)
    }

    /// Keeps it, unless it is older than the last. Returns the installed oracles that it yanks.
    pub fn keep(&self, user: &UserContext) -> Result<Vec<InstalledOracle>, Error> {
        let (store, name) = (user.store.lock()?, &self.from.name);
        if let Some(seen) = kept_index(user, name)?.filter(|seen| *seen != self.index) {
            if seen.marketplace != self.index.marketplace {
                let other = text::shorten(&self.index.marketplace, 60);
                return Err(Error::new(
                    format!("`{name}` now serves the index of another marketplace, `{other}`"),
                    "if that is meant, remove it and add it again",
                ));
            }
            if self.index.generated <= seen.generated {
                return Err(Error::OlderIndex {
                    name: name.to_string(),
                    served: self.index.generated,
                    seen: seen.generated,
                });
            }
        }
        let newly_yanked = self.mark_yanked(&store)?;
        Ok(file::write(&store.index_file(name), &self.bytes).map(|()| newly_yanked)?)
    }

    fn mark_yanked(&self, store: &WriteLock<'_>) -> Result<Vec<InstalledOracle>, Error> {
        let before = store.installed_oracles()?;
        let mut now = before.clone();
        for oracle in now.iter_mut().filter(|oracle| oracle.marketplace == self.from.name) {
            oracle.yanked = self.index.is_yanked(&oracle.name, &oracle.version);
        }
        (now != before).then(|| store.save_installed_oracles(now.clone())).transpose()?;
        Ok(now.into_iter().filter(|oracle| oracle.yanked && !before.contains(oracle)).collect())
    }
}

pub fn check_is_new(all: &[Marketplace], name: &str) -> Result<(), Error> {
    match all.iter().any(|other| other.name == name) {
        true => Err(Error::new(
            format!("a marketplace is already named `{name}`"),
            "choose another name, or remove that one",
        )),
        false => Ok(()),
    }
}

/// The last index that was verified.
pub fn kept_index(user: &UserContext, name: &MarketplaceName) -> Result<Option<Index>, Error> {
    let repair = format!("delete the file, and run `stockade marketplace refresh {name}`");
    let parse = |bytes: &[u8]| Index::parse(bytes).map_err(|problem| problem.with_hint(repair));
    Ok(file::parse_if_present(&user.store.index_file(name), parse)?)
}

/// A warning, if the index is so old that a yank may have been missed.
pub fn staleness(name: &str, index: &Index) -> Option<String> {
    let days = Timestamp::now().duration_since(index.generated).as_hours() / 24;
    (days > STALE_AFTER_DAYS).then(|| {
        format!("the index of `{name}` is stale: it was made {days} days ago, so a yank may have been missed")
    })
}

/// Its oracles go with it, since nothing could yank them any more.
pub fn remove(user: &UserContext, name: &MarketplaceName) -> Result<(), Error> {
    for oracle in
        user.store.installed_oracles()?.iter().filter(|oracle| oracle.marketplace == *name)
    {
        remove_oracle(user, &oracle.name)?;
    }
    let store = user.store.lock()?;
    let mut config = store.edit_config()?;
    config.remove_listed(None, "marketplaces", name);
    config.save()?;
    Ok(file::remove_if_present(&store.index_file(name))?)
}
