//! Makes the receipt that records an install.

use serde_json::{Value, json};
use stockade_launch::UserContext;
use stockade_manifest::runner::PackageOptions;
use stockade_policy::provenance::Provenance;
use stockade_policy::server::ServerEntry;
use stockade_store::{Additions, Receipt, Record};

use super::InstallPlan;
use crate::download::platform;
use crate::sources::official;
use crate::{Download, Error, Origin, lockfile};

/// Describes how `plan` became `server`, which is the entry after the download.
pub(super) fn make_receipt(
    user: &UserContext,
    plan: &InstallPlan,
    server: &ServerEntry,
    provenance: &Provenance,
) -> Result<Receipt, Error> {
    let record = Record {
        name: server.name.to_string(),
        version: server.version.clone(),
        source: source_label(&plan.origin, server),
        gateway_server: server.name.to_string(),
        granted_capabilities: server.capabilities.as_ref().map(|granted| json!(granted)),
        content_hash: Some(server.content_hash()),
        approved_content: Some(server.approved_content()),
        code_hash: lockfile::hash_of(user, server)?,
        install: describe_package(plan, server),
        artifact: describe_artifact(plan, server),
        ..Record::default()
    };
    Ok(Receipt {
        record,
        provenance: provenance.clone(),
        about: plan.manifest.addon.clone(),
        pricing: plan.manifest.pricing.clone(),
        additions: additions_of(plan),
        replaced: None,
        pack: plan.pack.as_ref().map(|fetched| fetched.sha256),
        artifacts: plan.artifact_hashes(),
    })
}

/// An addon without a manifest is updated and exported as a bare package, so what its runner's
/// command line said has to be kept as the user's own choice.
fn additions_of(plan: &InstallPlan) -> Additions {
    let mut additions = plan.additions.clone();
    if let Some(Download::Package(download)) = &plan.download
        && !plan.origin.has_author()
    {
        let folder = additions.package.folder;
        additions.package = PackageOptions { folder, ..download.options.clone() };
        additions.bin = download.bins.first().cloned();
    }
    // The lock records these, and the next install may get others.
    additions.package.commit = None;
    additions.package.private_registry = None;
    additions
}

/// Returns the `source` of a record in `installed.json`.
fn source_label(origin: &Origin, server: &ServerEntry) -> String {
    const LOCAL: &str = "local";
    match origin {
        Origin::Registry(_) => "registry".to_owned(),
        Origin::Pack(name) => format!("ctxpkg:{name}@{}", server.version),
        Origin::Package(_) => match &server.package {
            Some(package) => package.to_string(),
            None => LOCAL.to_owned(),
        },
        Origin::Git(package) => package.to_string(),
        Origin::Form(source) if source.starts_with(official::SOURCE_PREFIX) => source.clone(),
        Origin::Form(_) | Origin::File(_) | Origin::Typed => LOCAL.to_owned(),
    }
}

fn describe_package(plan: &InstallPlan, server: &ServerEntry) -> Option<Value> {
    let package = server.package.as_ref()?;
    let manager = match &plan.manifest.install {
        Some(install) => install.manager.label(),
        None => package.ecosystem.label(),
    };
    Some(json!({
        "manager": manager,
        "package": package.name,
        "version": package.version,
        // Before the download, the entry's program is the command's bare name.
        "bin": program_of(&plan.server),
    }))
}

fn describe_artifact(plan: &InstallPlan, server: &ServerEntry) -> Option<Value> {
    let Some(Download::Artifact(artifact)) = &plan.download else { return None };
    Some(json!({
        "platform": platform(),
        "url": artifact.url,
        "sha256": artifact.sha256,
        "path": program_of(server),
    }))
}

fn program_of(server: &ServerEntry) -> Option<&str> {
    Some(&server.transport.command()?.program)
}
