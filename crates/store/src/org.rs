//! An organisation's floors, trusted keys and revocation feed.

use std::fmt::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stockade_document::Problem;
use stockade_policy::org::{Content, Feed, OrgPolicy, Signed, Trust};

use crate::{Error, Store, WriteLock, file};

const SYSTEM_DIR: &str = "/etc/stockade";
const PLAIN_FLOOR: &str = "policy.toml";
const SIGNED_FLOOR: &str = "org-policy.signed.json";
const TRUST: &str = "org-trust.toml";

/// The newest feed that was ever installed, which outlasts a swap of the feed's own file.
#[derive(Serialize, Deserialize)]
struct FeedMark {
    org: String,
    sequence: u64,
}

pub(crate) fn system_files() -> [PathBuf; 3] {
    [PLAIN_FLOOR, SIGNED_FLOOR, TRUST].map(|name| Path::new(SYSTEM_DIR).join(name))
}

impl Store {
    /// Every floor in force, and the keys that count under them. Below a floor that root set,
    /// only root's keys do: a user could otherwise sign their way past it.
    pub fn org_policies(&self) -> Result<(Vec<OrgPolicy>, Trust), Error> {
        let (mut org_policies, system_trust) = system_policies()?;
        let mut all_keys = self.own_trust()?;
        all_keys.keys.extend(system_trust.keys.clone());
        let trust = if org_policies.is_empty() { all_keys.clone() } else { system_trust };
        if let Some(named) = &self.named_floor {
            // It was asked for, so its absence is an error.
            file::open_regular(named).map_err(Error::io("read LEANCTX_ORG_POLICY,", named))?;
        }
        for path in [self.org_policy_file()].iter().chain(&self.named_floor) {
            org_policies.extend(
                file::parse_if_present(path, |bytes| enforced_floor(bytes, &all_keys))?.flatten(),
            );
        }
        Ok((org_policies, trust))
    }

    pub fn system_policies(&self) -> Result<Vec<OrgPolicy>, Error> {
        Ok(system_policies()?.0)
    }

    /// The keys that may sign a floor for this user. One more floor can only tighten.
    pub fn org_policy_trust(&self) -> Result<Trust, Error> {
        Ok(Trust { keys: [self.own_trust()?.keys, system_policies()?.1.keys].concat() })
    }

    /// The keys that may sign a feed or a registry.
    pub fn trust(&self) -> Result<Trust, Error> {
        match system_policies()? {
            (org_policies, _) if org_policies.is_empty() => self.org_policy_trust(),
            (_, system) => Ok(system),
        }
    }

    pub fn own_trust(&self) -> Result<Trust, Error> {
        Ok(file::parse_if_present(&self.trust_file(), Trust::parse)?.unwrap_or_default())
    }

    pub(crate) fn feed(&self, trust: &Trust) -> Result<Option<Feed>, Error> {
        // The mark is written last and read first, so that an install in progress looks whole.
        let (mark, path) = (self.feed_mark()?, self.feed_file());
        let feed = file::parse_if_present(&path, |bytes| match trusted(bytes, trust)?.content {
            Content::Feed(feed) => Ok(feed),
            Content::OrgPolicy { .. } => {
                Err(Problem::new("this is a policy, not a revocation feed"))
            }
        })?;
        if mark.is_some_and(|mark| !feed.as_ref().is_some_and(|feed| mark.admits(feed))) {
            let problem =
                Problem::new("the revocation feed was removed, or replaced by an older one");
            return Err(Error::invalid(&path)(problem.with_hint("run `stockade policy org sync`")));
        }
        Ok(feed)
    }

    fn feed_mark(&self) -> Result<Option<FeedMark>, Error> {
        file::read_json(&self.feed_mark_file(), "delete it, and run `stockade policy org sync`")
    }

    pub fn org_policy_file(&self) -> PathBuf {
        self.config_dir.join(SIGNED_FLOOR)
    }

    pub fn feed_file(&self) -> PathBuf {
        self.data_dir.join("org-revocations.signed.json")
    }

    pub(crate) fn feed_mark_file(&self) -> PathBuf {
        self.data_dir.join("org-revocations.seen.json")
    }

    pub(crate) fn trust_file(&self) -> PathBuf {
        self.data_dir.join(TRUST)
    }
}

impl FeedMark {
    fn admits(&self, feed: &Feed) -> bool {
        feed.org == self.org && feed.sequence >= self.sequence
    }
}

impl WriteLock<'_> {
    pub fn save_trust(&self, trust: &Trust) -> Result<(), Error> {
        let mut text = String::new();
        for key in &trust.keys {
            let [org, public_key, added_at] =
                [&key.org, &key.public_key, &key.added_at].map(|t| Value::from(&**t));
            let _ = write!(
                text,
                "[[keys]]\norg = {org}\npublic_key = {public_key}\nadded_at = {added_at}\n\n"
            );
        }
        Trust::parse(text.as_bytes()).map_err(Error::invalid(&self.trust_file()))?;
        file::write(&self.trust_file(), text.as_bytes())
    }

    /// Installs a floor or a feed, unless it is older than the one that it would replace.
    /// `origin` names it in errors.
    pub fn install_signed(&self, bytes: &[u8], origin: &Path) -> Result<Signed, Error> {
        let signed = Signed::parse(bytes).map_err(Error::invalid(origin))?;
        let older = |what: &str| {
            let problem = Problem::new(format!(
                "it is older than the installed {what}, or another organisation's"
            ));
            Error::invalid(origin)(
                problem.with_hint("a rollback is refused; ask for the current one"),
            )
        };
        let trust = if matches!(signed.content, Content::Feed(_)) {
            self.trust()?
        } else {
            self.org_policy_trust()?
        };
        trust.require(&signed.signer).map_err(Error::invalid(origin))?;
        match &signed.content {
            Content::OrgPolicy { .. } => {
                let installed =
                    file::parse_if_present(&self.org_policy_file(), Signed::parse).ok().flatten();
                if installed
                    .is_some_and(|old| old.issued_at > signed.issued_at || old.org != signed.org)
                {
                    return Err(older("policy"));
                }
                file::write(&self.org_policy_file(), bytes)?;
            }
            Content::Feed(feed) => {
                if self.feed_mark()?.is_some_and(|mark| !mark.admits(feed)) {
                    return Err(older("feed"));
                }
                file::write(&self.feed_file(), bytes)?;
                file::write_json(
                    &self.feed_mark_file(),
                    &FeedMark { org: feed.org.clone(), sequence: feed.sequence },
                )?;
            }
        }
        Ok(signed)
    }

    /// Removes the user's copy of the floor and of the feed.
    pub fn uninstall_signed(&self) -> Result<(), Error> {
        [self.org_policy_file(), self.feed_mark_file(), self.feed_file()]
            .iter()
            .try_for_each(|p| file::remove_if_present(p))
    }
}

fn system_policies() -> Result<(Vec<OrgPolicy>, Trust), Error> {
    if Path::new(SYSTEM_DIR).symlink_metadata().is_err() {
        return Ok(Default::default());
    }
    let [plain, signed, keys] = system_files();
    let trust = read_system(&keys, Trust::parse)?.unwrap_or_default();
    let plain = read_system(&plain, |bytes| OrgPolicy::parse(SYSTEM_DIR, bytes))?;
    let signed = read_system(&signed, |bytes| enforced_floor(bytes, &trust))?.flatten();
    Ok((plain.into_iter().chain(signed).collect(), trust))
}

/// A file that anyone but root could have written is no floor, and no reason to have none.
fn read_system<T>(
    path: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T, Problem>,
) -> Result<Option<T>, Error> {
    let is_roots = |path: &Path| {
        path.metadata().is_ok_and(|found| found.uid() == 0 && found.mode() & 0o022 == 0)
    };
    file::parse_if_present(path, |bytes| match is_roots(path) && is_roots(SYSTEM_DIR.as_ref()) {
        true => parse(bytes),
        false => Err(Problem::new("it, or its folder, can be changed by others than root")
            .with_hint("have root own both, with no write permission for others")),
    })
}

fn trusted(bytes: &[u8], trust: &Trust) -> Result<Signed, Problem> {
    Signed::parse(bytes).and_then(|signed| trust.require(&signed.signer).map(|()| signed))
}

fn enforced_floor(bytes: &[u8], trust: &Trust) -> Result<Option<OrgPolicy>, Problem> {
    match trusted(bytes, trust)?.content {
        Content::OrgPolicy { floor, enforced, .. } => Ok(enforced.then_some(floor)),
        Content::Feed(_) => Err(Problem::new("this is a revocation feed, not a policy")),
    }
}
