//! Reads an organisation's signed files, and checks who signed them.

use stockade_document::Problem;
use stockade_policy::org::{Content, Feed, OrgPolicy, Signed, Trust};

/// Returns `None` for a valid policy that its organisation does not mark as enforced.
pub(super) fn parse_enforced_policy(
    bytes: &[u8],
    trust: &Trust,
) -> Result<Option<OrgPolicy>, Problem> {
    match parse_trusted(bytes, trust)? {
        Content::OrgPolicy { policy, enforced, .. } => Ok(enforced.then_some(policy)),
        Content::Feed(_) => Err(Problem::new("this is a revocation feed, not a policy")),
    }
}

pub(super) fn parse_feed(bytes: &[u8], trust: &Trust) -> Result<Feed, Problem> {
    match parse_trusted(bytes, trust)? {
        Content::Feed(feed) => Ok(feed),
        Content::OrgPolicy { .. } => Err(Problem::new("this is a policy, not a revocation feed")),
    }
}

fn parse_trusted(bytes: &[u8], trust: &Trust) -> Result<Content, Problem> {
    let signed = Signed::parse(bytes)?;
    trust.require(&signed.signer)?;
    Ok(signed.content)
}
