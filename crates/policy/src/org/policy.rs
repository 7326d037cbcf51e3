//! An organisation's policy.

use serde::Serialize;
use stockade_document::{Document, Problem};
use stockade_types::HttpUrl;

use crate::addon_policy::AddonPolicy;
use crate::asking::AllTools;
use crate::flow::FlowSettings;
use crate::secret_detection::Patterns;

/// Limits that a user can only tighten.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct OrgPolicy {
    /// Who set the policy: an organisation's name, or a path.
    pub owner: String,
    pub addons: AddonPolicy,
    pub custom_patterns: Patterns,
    #[serde(skip_serializing_if = "FlowSettings::is_loosest")]
    pub flow: FlowSettings,
    #[serde(skip_serializing_if = "AllTools::is_empty")]
    pub tools: AllTools,
    /// Where `policy org sync` finds the revocation feed.
    pub feed: Option<String>,
}

impl OrgPolicy {
    pub fn parse(owner: &str, bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        let mut secret_detection = root.table_or_empty("secret_detection")?;
        let mut revocations = root.table_or_empty("revocations")?;
        let policy = Self {
            owner: owner.to_owned(),
            addons: AddonPolicy::LOOSEST.read(root.table_or_empty("addons")?)?,
            custom_patterns: secret_detection.or_default("custom_patterns")?,
            flow: FlowSettings::LOOSEST.read(root.table_or_empty("flow")?)?,
            tools: AllTools::read(root.table_or_empty("tools")?)?,
            feed: revocations.checked("feed", |feed: &String| check_path_or_url(feed))?,
        };
        root.ignore(&["name", "version", "description"]);
        root.refuse_unknown()?;
        secret_detection.refuse_unknown()?;
        revocations.refuse_unknown()?;
        Ok(policy)
    }
}

fn check_path_or_url(location: &str) -> Result<(), Problem> {
    if !location.starts_with('/') {
        location.parse::<HttpUrl>()?;
    }
    Ok(())
}
