//! A policy or a feed that is asked about before it is installed.

use std::path::Path;

use serde::Serialize;
use stockade_document::{Document, Problem};
use stockade_policy::org::{Content, OrgPolicy, Signed};
use stockade_policy::rules::Rules;
use stockade_store::{Error as StoreError, file};

use crate::context::Ops;
use crate::error::Error;

#[derive(Serialize)]
pub struct Proposed {
    pub path: String,
    pub signed: bool,
    /// Whether `policy org install` would take its key.
    pub trusted: bool,
    /// False for a policy that says so itself. It is explained as if it were enforced.
    pub enforced: bool,
    /// `None` for a feed.
    pub policy: Option<OrgPolicy>,
}

impl Proposed {
    /// Changes `rules` as an install of the file would. Nothing runs under them, so the file's key
    /// need not be trusted.
    pub(super) fn put_in(rules: &mut Rules, ops: &Ops, path: &Path) -> Result<Self, Error> {
        let bytes = file::read(path, file::MAX_FILE_BYTES)?;
        let shown = path.display().to_string();
        let mut proposed =
            Self { path: shown, signed: false, trusted: false, enforced: true, policy: None };
        let is_json = path.extension().is_some_and(|extension| extension == "json");
        if is_json || Document::json(&bytes).is_ok() {
            let signed = Signed::parse(&bytes).map_err(StoreError::invalid(path))?;
            proposed.signed = true;
            match signed.content {
                Content::OrgPolicy { policy, enforced, .. } => {
                    proposed.trusted = ops.store().org_policy_trust()?.has(&signed.signer);
                    proposed.enforced = enforced;
                    proposed.policy = Some(policy);
                }
                Content::Feed(feed) => {
                    proposed.trusted = rules.trust.has(&signed.signer);
                    rules.feed = Some(feed);
                }
            }
        } else {
            let policy = OrgPolicy::parse(&proposed.path, &bytes);
            proposed.policy = Some(policy.map_err(StoreError::invalid(path))?);
        }
        if let Some(policy) = &proposed.policy {
            remove_installed(rules, ops)?;
            rules.org_policies.push(policy.clone());
        }
        Ok(proposed)
    }
}

/// A user has one signed policy, which the next replaces. The system's stay.
fn remove_installed(rules: &mut Rules, ops: &Ops) -> Result<(), Error> {
    let content_of = |bytes: &[u8]| Ok::<_, Problem>(Signed::parse(bytes)?.content);
    if let Some(Content::OrgPolicy { policy, enforced: true, .. }) =
        file::parse_if_present(&ops.store().org_policy_file(), content_of)?
        && let Some(position) = rules.org_policies.iter().position(|one| *one == policy)
    {
        rules.org_policies.remove(position);
    }
    Ok(())
}
