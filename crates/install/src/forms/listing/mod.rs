//! A `server.json`, in which the official MCP Registry describes a server.

mod transport;

use serde_json::Value;
use stockade_document::Problem;
use stockade_manifest::addon::Metadata;
use stockade_types::{Sha256Hash, slug};

pub(super) use self::transport::{package_command, remote_endpoint};
use super::Form;
use super::json::{self, elements, text};

/// Names that say nothing about a server.
const GENERIC_NAMES: &[&str] = &["mcp", "server", "mcp-server"];

/// A `server.json`, reduced to the one package or remote that Stockade would install.
pub(crate) struct Listing {
    pub(crate) metadata: Metadata,
    pub(crate) form: Form,
    pub(crate) warnings: Vec<String>,
}

/// Why an element of `packages` cannot be installed. `kind` is its `registryType`.
#[derive(Debug, thiserror::Error)]
enum UnusablePackage {
    #[error("it comes as an OCI image, and Stockade runs no containers")]
    Container,
    #[error("its {kind} package listens on a port instead of using stdio")]
    NotStdio { kind: String },
    #[error("its bundle has no valid `fileSha256`")]
    BundleWithoutHash,
    #[error("its {kind} package is in another registry, {registry}")]
    OtherRegistry { kind: String, registry: String },
    #[error("its {kind} package has a `fileSha256`, which cannot be checked")]
    UncheckableHash { kind: String },
    #[error("it comes as a `{kind}` package, which Stockade cannot lock")]
    UnknownKind { kind: String },
}

impl Listing {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = json::parse(bytes)?;
        // The registry's API wraps the description in a `server` member.
        let is_wrapped = document["server"]["name"].is_string();
        let server = if is_wrapped { &document["server"] } else { &document };
        if !server["name"].is_string() {
            return Err(Problem::new("not a server.json: it has no `name`")
                .with_hint("`stockade import FILE` reads a client's config"));
        }
        if server["server"].is_object() {
            return Err(Problem::new("this is a bundle's manifest")
                .with_hint("add the .mcpb file that it belongs in"));
        }
        Self::read(server)
    }

    /// Chooses the first package that can be installed and confined, or else a remote.
    pub(crate) fn read(server: &Value) -> Result<Self, Problem> {
        let metadata = read_metadata(server);
        let mut unusable = Vec::new();
        for package in elements(&server["packages"]) {
            match form_of_package(package) {
                Ok(form) => {
                    let warnings = warnings_about(&form);
                    return Ok(Self { metadata, form, warnings });
                }
                Err(reason) => unusable.push(reason),
            }
        }

        let Some(remote) = preferred_remote(server) else {
            return Err(nothing_to_install(server, &unusable));
        };
        let warnings =
            unusable.iter().map(|reason| format!("{reason}, so its remote server is used"));
        Ok(Self { metadata, form: Form::Remote(remote.clone()), warnings: warnings.collect() })
    }
}

fn form_of_package(package: &Value) -> Result<Form, UnusablePackage> {
    let kind = text(&package["registryType"]);
    if kind == "oci" {
        return Err(UnusablePackage::Container);
    }
    if package["transport"]["type"].as_str().is_some_and(|transport| transport != "stdio") {
        return Err(UnusablePackage::NotStdio { kind });
    }

    let sha256: Option<Sha256Hash> =
        package["fileSha256"].as_str().and_then(|hash| hash.parse().ok());
    match kind.as_str() {
        "mcpb" => {
            if sha256.is_none() {
                return Err(UnusablePackage::BundleWithoutHash);
            }
            Ok(Form::UnfetchedBundle { url: text(&package["identifier"]), sha256 })
        }
        "npm" | "pypi" => {
            // The install would use the user's registry, where the name may be another package's.
            let registry = text(&package["registryBaseUrl"]);
            if !is_default_registry(&registry) {
                return Err(UnusablePackage::OtherRegistry { kind, registry });
            }
            if sha256.is_some() {
                return Err(UnusablePackage::UncheckableHash { kind });
            }
            Ok(Form::Package(package.clone()))
        }
        _ => Err(UnusablePackage::UnknownKind { kind }),
    }
}

/// Whether a `registryBaseUrl` seems to mean npm's or PyPI's public registry. Stockade never
/// connects to that address.
fn is_default_registry(address: &str) -> bool {
    address.is_empty() || address.contains("npmjs.") || address.contains("//pypi.")
}

fn warnings_about(form: &Form) -> Vec<String> {
    let Form::Package(package) = form else { return Vec::new() };
    let only_skips_prompt = elements(&package["runtimeArguments"]).iter().all(|argument| {
        let option = text(&argument["name"]) + &text(&argument["value"]);
        option == "-y" || option == "--yes"
    });
    if only_skips_prompt {
        return Vec::new();
    }
    vec!["its options for the runner are left out, since it is installed instead".to_owned()]
}

/// Returns the first remote, but a remote with the deprecated SSE transport only as a last resort.
fn preferred_remote(server: &Value) -> Option<&Value> {
    let remotes = elements(&server["remotes"]);
    remotes.iter().find(|remote| remote["type"] != "sse").or(remotes.first())
}

fn nothing_to_install(server: &Value, unusable: &[UnusablePackage]) -> Problem {
    let reasons = if unusable.is_empty() {
        "it lists no package and no address".to_owned()
    } else {
        unusable.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
    };
    let name = text(&server["name"]);
    Problem::new(format!("`{name}` cannot be installed: {reasons}")).with_hint(
        "if it also comes as a program, confine that: `stockade addon add --name NAME -- COMMAND`",
    )
}

fn read_metadata(server: &Value) -> Metadata {
    let full_name = text(&server["name"]);
    let homepage = match server["websiteUrl"].as_str() {
        Some(website) => website.to_owned(),
        None => text(&server["repository"]["url"]),
    };
    Metadata {
        name: short_name(&full_name),
        display_name: text(&server["title"]),
        version: text(&server["version"]),
        description: text(&server["description"]),
        author: full_name.split('/').next().unwrap_or_default().to_owned(),
        homepage,
        ..Metadata::default()
    }
}

/// Shortens `io.github.acme/weather` to `weather`. The last part is often just `mcp`, and then the
/// publisher's name says more: `io.github.acme/mcp` becomes `acme`.
fn short_name(full_name: &str) -> String {
    for part in full_name.rsplit('/') {
        let name = slug(part.rsplit('.').next().unwrap_or(part));
        if !name.is_empty() && !GENERIC_NAMES.contains(&name.as_str()) {
            return name;
        }
    }
    "server".to_owned()
}
