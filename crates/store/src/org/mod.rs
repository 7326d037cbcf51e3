//! The organisations' policies, trusted keys and revocation feed that apply to one user.

mod signed;
mod system;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stockade_document::Problem;
use stockade_policy::org::{Content, Feed, OrgPolicy, Signed, Trust};

use self::signed::{parse_enforced_policy, parse_feed};
pub(crate) use self::system::system_files;
use self::system::{SIGNED_POLICY_FILE, SystemRules, TRUST_FILE};
use crate::{Error, Store, WriteLock, file};

/// A note of the newest feed that was ever installed. It has a file of its own, so that deleting
/// the feed, or putting an older one in its place, is noticed.
#[derive(Serialize, Deserialize)]
struct NewestFeed {
    org: String,
    sequence: u64,
}

impl NewestFeed {
    /// Whether the feed is from the same organisation, and is not older.
    fn allows(&self, feed: &Feed) -> bool {
        feed.org == self.org && feed.sequence >= self.sequence
    }
}

/// The organisations' policies that are in force.
pub struct OrgPolicies {
    pub policies: Vec<OrgPolicy>,
    /// The keys of [`Store::trust`], which have to be read along with the policies anyway.
    pub trust: Trust,
}

impl Store {
    /// Reads every organisation's policy that is in force.
    pub fn org_policies(&self) -> Result<OrgPolicies, Error> {
        let system = SystemRules::read()?;
        let all_keys = self.all_keys(&system)?;
        let trust = if system.policies.is_empty() { all_keys.clone() } else { system.trust };

        let mut paths = vec![self.org_policy_file()];
        if let Some(extra) = &self.extra_org_policy {
            // This file was asked for by name, so its absence is an error.
            file::open_regular(extra).map_err(Error::io("read LEANCTX_ORG_POLICY,", extra))?;
            paths.push(extra.clone());
        }
        let mut policies = system.policies;
        for path in &paths {
            let read =
                file::parse_if_present(path, |bytes| parse_enforced_policy(bytes, &all_keys))?;
            if let Some(policy) = read.flatten() {
                policies.push(policy);
            }
        }
        Ok(OrgPolicies { policies, trust })
    }

    pub fn system_policies(&self) -> Result<Vec<OrgPolicy>, Error> {
        Ok(SystemRules::read()?.policies)
    }

    /// The keys that may sign a policy. The user's own keys always count here, since a further
    /// policy can only tighten the rules.
    pub fn org_policy_trust(&self) -> Result<Trust, Error> {
        let mut trust = self.own_trust()?;
        trust.keys.extend(SystemRules::read()?.trust.keys);
        Ok(trust)
    }

    /// The keys that may sign a feed or a registry. If root has set a policy, only root's keys
    /// count, since a user could otherwise get past that policy by signing with a key of their own.
    pub fn trust(&self) -> Result<Trust, Error> {
        let system = SystemRules::read()?;
        if system.policies.is_empty() { self.all_keys(&system) } else { Ok(system.trust) }
    }

    /// The keys that the user has chosen to trust.
    pub fn own_trust(&self) -> Result<Trust, Error> {
        Ok(file::parse_if_present(&self.trust_file(), Trust::parse)?.unwrap_or_default())
    }

    fn all_keys(&self, system: &SystemRules) -> Result<Trust, Error> {
        let mut trust = self.own_trust()?;
        trust.keys.extend_from_slice(&system.trust.keys);
        Ok(trust)
    }

    pub(crate) fn feed(&self, trust: &Trust) -> Result<Option<Feed>, Error> {
        // An install writes the feed before the note, and this reads the note before the feed. So
        // an install that is in progress is never mistaken for a rollback.
        let newest = self.newest_feed()?;
        let path = self.feed_file();
        let feed = file::parse_if_present(&path, |bytes| parse_feed(bytes, trust))?;
        let is_rolled_back = match (&newest, &feed) {
            (None, _) => false,
            (Some(_), None) => true,
            (Some(newest), Some(feed)) => !newest.allows(feed),
        };
        if is_rolled_back {
            let problem =
                Problem::new("the revocation feed was removed, or replaced by an older one");
            return Err(Error::invalid(&path)(problem.with_hint("run `stockade policy org sync`")));
        }
        Ok(feed)
    }

    fn newest_feed(&self) -> Result<Option<NewestFeed>, Error> {
        file::read_json(&self.newest_feed_file(), "delete it, and run `stockade policy org sync`")
    }

    pub fn org_policy_file(&self) -> PathBuf {
        self.config_dir.join(SIGNED_POLICY_FILE)
    }

    pub fn feed_file(&self) -> PathBuf {
        self.data_dir.join("org-revocations.signed.json")
    }

    pub(crate) fn newest_feed_file(&self) -> PathBuf {
        self.data_dir.join("org-revocations.seen.json")
    }

    pub(crate) fn trust_file(&self) -> PathBuf {
        self.data_dir.join(TRUST_FILE)
    }
}

impl WriteLock<'_> {
    pub fn save_trust(&self, trust: &Trust) -> Result<(), Error> {
        let quoted = |text: &str| Value::from(text).to_string();
        let mut text = String::new();
        for key in &trust.keys {
            text += &format!(
                "[[keys]]\norg = {}\npublic_key = {}\nadded_at = {}\n\n",
                quoted(&key.org),
                quoted(&key.public_key),
                quoted(&key.added_at)
            );
        }
        // A file that could not be read back would stop every command.
        Trust::parse(text.as_bytes()).map_err(Error::invalid(&self.trust_file()))?;
        file::write(&self.trust_file(), text.as_bytes())
    }
}

/// These take the revocations' lock, so that no other kind of change holds up a feed.
impl Store {
    /// Installs a signed policy or feed, unless it is older than the one that it would replace.
    /// Errors name the file as `origin`.
    pub fn install_signed(&self, bytes: &[u8], origin: &Path) -> Result<Signed, Error> {
        let signed = Signed::parse(bytes).map_err(Error::invalid(origin))?;
        let trust = match &signed.content {
            Content::OrgPolicy { .. } => self.org_policy_trust()?,
            Content::Feed(_) => self.trust()?,
        };
        trust.require(&signed.signer).map_err(Error::invalid(origin))?;
        let _lock = self.lock_revocations()?;
        match &signed.content {
            Content::OrgPolicy { .. } => self.install_policy(&signed, bytes, origin)?,
            Content::Feed(feed) => self.install_feed(feed, bytes, origin)?,
        }
        Ok(signed)
    }

    fn install_policy(&self, signed: &Signed, bytes: &[u8], origin: &Path) -> Result<(), Error> {
        let path = self.org_policy_file();
        // An installed policy that cannot be read may be replaced, which is how it is repaired.
        if let Ok(Some(installed)) = file::parse_if_present(&path, Signed::parse)
            && (installed.issued_at > signed.issued_at || installed.org != signed.org)
        {
            return Err(rollback_refused("policy", origin));
        }
        file::write(&path, bytes)
    }

    fn install_feed(&self, feed: &Feed, bytes: &[u8], origin: &Path) -> Result<(), Error> {
        if self.newest_feed()?.is_some_and(|newest| !newest.allows(feed)) {
            return Err(rollback_refused("feed", origin));
        }
        file::write(&self.feed_file(), bytes)?;
        let newest = NewestFeed { org: feed.org.clone(), sequence: feed.sequence };
        file::write_json(&self.newest_feed_file(), &newest)
    }

    /// Removes the user's copies of the signed policy and of the feed.
    pub fn uninstall_signed(&self) -> Result<(), Error> {
        let _lock = self.lock_revocations()?;
        file::remove_if_present(&self.org_policy_file())?;
        file::remove_if_present(&self.newest_feed_file())?;
        file::remove_if_present(&self.feed_file())
    }
}

fn rollback_refused(kind: &str, origin: &Path) -> Error {
    let message = format!("it is older than the installed {kind}, or another organisation's");
    let problem = Problem::new(message).with_hint("a rollback is refused; ask for the current one");
    Error::invalid(origin)(problem)
}
