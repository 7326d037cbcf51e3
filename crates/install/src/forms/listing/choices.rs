//! Which of a `server.json`'s packages and remotes can be installed here, and in what order.

use serde_json::Value;
use stockade_diagnostics::text::shorten;
use stockade_document::Problem;
use stockade_types::Sha256Hash;
use stockade_types::package::Ecosystem;

use super::schema::malformed_list;
use crate::forms::bundle::is_named_for_other_system;
use crate::forms::json::{elements, text};
use crate::forms::{Form, UnfetchedBundle};

/// No more bundles than this are downloaded in search of one for this system.
const MAX_BUNDLES: usize = 8;
const MAX_QUOTED_CHARS: usize = 300;

/// One way to install a server.
#[derive(Debug, Clone)]
pub(crate) struct Choice {
    pub(crate) form: Form,
    pub(crate) warnings: Vec<String>,
}

/// Why an element of `packages` or `remotes` cannot be installed. `kind` is its `registryType`.
#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("it comes as an OCI image, and Stockade runs no containers")]
    Container,
    #[error("its {kind} package listens on a port instead of using stdio")]
    NotStdio { kind: String },
    #[error("its bundle has no valid `fileSha256`")]
    BundleWithoutHash,
    #[error("its bundle has `runtimeArguments`, though no runner starts it")]
    BundleWithRuntimeArguments,
    #[error("its {kind} package is in another registry, {registry}")]
    OtherRegistry { kind: String, registry: String },
    #[error("its {kind} package has a `fileSha256`, which cannot be checked")]
    UncheckableHash { kind: String },
    #[error("it comes as a `{kind}` package, which Stockade cannot lock")]
    UnknownKind { kind: String },
    #[error("its `{0}` are not as the schema says")]
    Malformed(&'static str),
    #[error("its remote server uses `{0}`, which is no transport of MCP's")]
    UnknownTransport(String),
}

/// Lists the packages in their own order, then the bundles whose names suggest another system, and
/// last a remote. Fails rather than return none.
pub(super) fn best_first(server: &Value) -> Result<Vec<Choice>, Problem> {
    let mut choices = Vec::new();
    let mut unusable = Vec::new();
    for package in elements(&server["packages"]) {
        match form_of_package(package) {
            Ok(form) => choices.push(Choice { form, warnings: steps_after_install(package) }),
            Err(reason) => unusable.push(reason),
        }
    }
    choices.sort_by_key(|choice| match &choice.form {
        Form::UnfetchedBundle(bundle) => is_named_for_other_system(&bundle.url),
        _ => false,
    });
    choices.truncate(MAX_BUNDLES);

    let warnings: Vec<_> =
        unusable.iter().map(|reason| format!("{reason}, so its remote server is used")).collect();
    let mut remotes: Vec<_> = elements(&server["remotes"]).iter().collect();
    // That transport is deprecated.
    remotes.sort_by_key(|remote| remote["type"] == "sse");
    for remote in remotes {
        match check_remote(remote) {
            Ok(()) => {
                choices.push(Choice { form: Form::Remote(remote.clone()), warnings });
                break;
            }
            Err(reason) => unusable.push(reason),
        }
    }
    if choices.is_empty() { Err(nothing_to_install(server, &unusable)) } else { Ok(choices) }
}

fn form_of_package(package: &Value) -> Result<Form, Unusable> {
    let kind = text(&package["registryType"]);
    if kind == "oci" {
        return Err(Unusable::Container);
    }
    let transport = package["transport"]["type"].as_str().or(package["transport"].as_str());
    if transport.is_some_and(|transport| transport != "stdio") {
        return Err(Unusable::NotStdio { kind });
    }
    if let Some(key) = malformed_list(package) {
        return Err(Unusable::Malformed(key));
    }

    let hash = text(&package["fileSha256"]);
    match kind.as_str() {
        "mcpb" => {
            let sha256: Sha256Hash = hash.parse().map_err(|_| Unusable::BundleWithoutHash)?;
            if !elements(&package["runtimeArguments"]).is_empty() {
                return Err(Unusable::BundleWithRuntimeArguments);
            }
            let url = text(&package["identifier"]);
            let listed = package.clone();
            Ok(Form::UnfetchedBundle(UnfetchedBundle { url, sha256: Some(sha256), listed }))
        }
        "npm" | "pypi" => {
            // The install would use the user's registry, where the name may be another package's.
            let registry = text(&package["registryBaseUrl"]);
            if !is_public_registry(&kind, &registry) {
                return Err(Unusable::OtherRegistry { kind, registry });
            }
            if !hash.is_empty() {
                return Err(Unusable::UncheckableHash { kind });
            }
            Ok(Form::Package(package.clone()))
        }
        _ => Err(Unusable::UnknownKind { kind }),
    }
}

/// Stockade never connects to this address.
fn is_public_registry(kind: &str, address: &str) -> bool {
    if kind == "pypi" {
        return address.is_empty() || Ecosystem::Pypi.is_public_registry(address);
    }
    // Some publishers give the address of the registry's web site.
    let of_registry = address.replacen("https://www.", "https://registry.", 1);
    address.is_empty() || Ecosystem::Npm.is_public_registry(&of_registry)
}

fn check_remote(remote: &Value) -> Result<(), Unusable> {
    let transport = text(&remote["type"]);
    if !["streamable-http", "streamable", "http", "sse", ""].contains(&transport.as_str()) {
        return Err(Unusable::UnknownTransport(transport));
    }
    malformed_list(remote).map_or(Ok(()), |key| Err(Unusable::Malformed(key)))
}

/// The schema wants these shown, and never run.
fn steps_after_install(package: &Value) -> Vec<String> {
    let describe = |step: &Value| {
        let description = text(&step["description"]);
        format!("its publisher asks of you: {}", shorten(&description, MAX_QUOTED_CHARS))
    };
    elements(&package["postInstallInstructions"]).iter().map(describe).collect()
}

fn nothing_to_install(server: &Value, unusable: &[Unusable]) -> Problem {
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
