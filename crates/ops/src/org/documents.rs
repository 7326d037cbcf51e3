//! Verifies, installs and removes an organisation's signed files.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use stockade_document::Document;
use stockade_http::Download;
use stockade_policy::org::{Content, Feed, OrgPolicy, Signed, Trust};
use stockade_policy::rules::Rules;
use stockade_store::audit::ChangeEvent;
use stockade_store::{Error as StoreError, file, verify_registry};

use super::trust::TrustKey;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};
use crate::wording::count;

pub struct Status {
    pub policies: Vec<OrgPolicy>,
    pub feed: Option<Feed>,
    /// The keys that may sign a feed or a registry.
    pub trust: Trust,
}

pub fn status(ops: &Ops) -> Result<Status, Error> {
    let Rules { org_policies, feed, trust, .. } = ops.rules()?;
    Ok(Status { policies: org_policies, feed, trust })
}

pub fn is_stale(feed: &Feed) -> bool {
    feed.expires_at < SystemTime::now()
}

pub struct Verified {
    pub description: String,
    pub signer: String,
}

/// Checks that a trusted key has signed a policy, a feed or a registry.
pub fn verify(ops: &Ops, path: &Path) -> Result<Verified, Error> {
    let bytes = file::read(path, file::MAX_FILE_BYTES)?;
    let is_registry =
        Document::json(&bytes).map_err(StoreError::invalid(path))?.root().has("addons");
    if is_registry {
        let signer = verify_registry(path, &bytes, &ops.store().trust()?)?;
        return Ok(Verified { description: "a registry".to_owned(), signer });
    }
    let signed = Signed::parse(&bytes).map_err(StoreError::invalid(path))?;
    ops.store().org_policy_trust()?.require(&signed.signer).map_err(StoreError::invalid(path))?;
    Ok(Verified { description: describe(&signed), signer: signed.signer })
}

fn describe(signed: &Signed) -> String {
    let org = &signed.org;
    match &signed.content {
        Content::OrgPolicy { version, enforced: true, .. } => {
            format!("version {version} of the policy of {org}")
        }
        Content::OrgPolicy { version, .. } => {
            format!("version {version} of the policy of {org}, which is not enforced")
        }
        Content::Feed(feed) => {
            format!("the feed of {org}, with {}", count(feed.revocations.0.len(), "revocation"))
        }
    }
}

/// Puts a signed policy or feed in force. The user consented by trusting its key, which the store
/// checks, so nothing more is asked.
pub struct InstallSigned {
    bytes: Vec<u8>,
    /// What errors call the file.
    origin: PathBuf,
}

pub struct SignedFile {
    pub description: String,
    pub content: Content,
}

impl InstallSigned {
    pub fn from_file(path: &Path) -> Result<Self, Error> {
        Ok(Self { bytes: file::read(path, file::MAX_FILE_BYTES)?, origin: path.to_owned() })
    }

    /// Fetches a feed from a URL or a file: `location`, or else the one that a policy names.
    pub fn from_feed(ops: &Ops, location: Option<String>) -> Result<Self, Error> {
        let location = match location {
            Some(location) => location,
            None => feed_named_by_policy(ops)?,
        };
        let plan = Self { bytes: fetch_feed(&location)?, origin: "the feed".into() };
        match plan.parse()?.content {
            Content::Feed(_) => Ok(plan),
            Content::OrgPolicy { .. } => Err(Error::NotAFeed),
        }
    }

    /// Plans to trust the key that signed this file.
    pub fn trust_signer(&self, ops: &Ops) -> Result<TrustKey, Error> {
        let signed = self.parse()?;
        TrustKey::plan(ops, &signed.signer, &signed.org)
    }

    fn parse(&self) -> Result<Signed, StoreError> {
        Signed::parse(&self.bytes).map_err(StoreError::invalid(&self.origin))
    }
}

impl Plan for InstallSigned {
    type Outcome = SignedFile;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<SignedFile>, Error> {
        let signed = ops.store().install_signed(&self.bytes, &self.origin)?;
        let description = describe(&signed);
        let event =
            ChangeEvent::OrgFileInstalled { what: description.clone(), public_key: signed.signer };
        Ok(Done::logged(SignedFile { description, content: signed.content }, [event]))
    }
}

fn feed_named_by_policy(ops: &Ops) -> Result<String, Error> {
    let policies = ops.store().org_policies()?.policies;
    policies.into_iter().find_map(|policy| policy.feed).ok_or(Error::NoFeedNamed)
}

fn fetch_feed(location: &str) -> Result<Vec<u8>, Error> {
    if !location.contains("://") {
        return Ok(file::read(location.as_ref(), file::MAX_FILE_BYTES)?);
    }
    let download = Download {
        url: location,
        bearer: None,
        max_bytes: file::MAX_FILE_BYTES,
        interrupted: &AtomicBool::new(false),
    };
    download.to_vec().map_err(Error::FeedDownload)
}

/// Removes the user's copy of the signed policy and of the feed.
pub struct Uninstall;

impl Plan for Uninstall {
    /// The owners of the policies that stay in force, such as the system's.
    type Outcome = Vec<String>;

    fn consent(&self) -> Consent {
        Consent::Repair("Remove the organisation's policy and revocation feed?".to_owned())
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Vec<String>>, Error> {
        ops.store().uninstall_signed()?;
        let remaining = ops.readable_rules().org_policies;
        let owners = remaining.into_iter().map(|policy| policy.owner).collect();
        Ok(Done::logged(owners, [ChangeEvent::OrgFilesRemoved]))
    }
}
