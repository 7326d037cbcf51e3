//! Manifests for the sources that have none: a package, a local program and an address.

use serde_json::Value;
use stockade_manifest::addon::{Manifest, Metadata};
use stockade_manifest::runner::program_name;
use stockade_manifest::transport::{LocalCommand, RemoteEndpoint, Transport};
use stockade_permissions::{Capabilities, Grants};
use stockade_types::package::Package;
use stockade_types::{GitPackage, HttpUrl, slug};

use super::{Loaded, Origin};
use crate::forms::{Form, UnfetchedBundle};

pub(super) fn for_package(package: &Package) -> Loaded {
    Loaded::new(without_grants(package.base_name()), Origin::Package(package.clone()))
}

pub(super) fn for_git(package: &GitPackage) -> Loaded {
    Loaded::new(without_grants(package.base_name()), Origin::Git(package.clone()))
}

pub(super) fn for_command(command: &str) -> Loaded {
    Loaded::new(without_grants(command), Origin::Typed)
}

/// Returns a placeholder, which [`Loaded::download_bundle`] replaces with the bundle's own
/// manifest.
pub(super) fn for_bundle_address(url: &HttpUrl) -> Loaded {
    let mut loaded = Loaded::new(without_grants("bundle"), Origin::Form(url.to_string()));
    let bundle = UnfetchedBundle { url: url.to_string(), sha256: None, listed: Value::Null };
    loaded.form = Some(Form::UnfetchedBundle(bundle));
    loaded
}

pub(super) fn for_remote(url: &HttpUrl) -> Loaded {
    let any_address = Grants { network: true, ..Grants::default() };
    let manifest = Manifest {
        addon: Metadata { name: slug(written_host_and_port(url)), ..Metadata::default() },
        mcp: Some(Transport::Http(RemoteEndpoint::new(url.clone()))),
        capabilities: Some(Capabilities::granting(&any_address)),
        ..Manifest::default()
    };
    Loaded::new(manifest, Origin::Typed)
}

/// Returns the text that a remote addon is named after. No connection depends on the result.
///
/// A URL parser would drop a default port, and would refuse a `{secret:NAME}` in the host.
fn written_host_and_port(url: &HttpUrl) -> &str {
    let authority = url.as_str().split(['/', '?']).nth(2).unwrap_or_default();
    match authority.rsplit_once('@') {
        Some((_login, host_and_port)) => host_and_port,
        None => authority,
    }
}

fn without_grants(command: &str) -> Manifest {
    Manifest {
        addon: Metadata { name: slug(program_name(command)), ..Metadata::default() },
        mcp: Some(Transport::Stdio(LocalCommand::new(command))),
        capabilities: Some(Capabilities::default()),
        ..Manifest::default()
    }
}
