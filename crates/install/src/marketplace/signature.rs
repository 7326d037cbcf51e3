//! Verifies Sigstore bundles, offline, against the trust root that this build holds.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sigstore_verify::crypto::{KeyAlgorithm, VerificationKey, sha256, sha384, sha512};
use sigstore_verify::trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};
use sigstore_verify::types::{Bundle, DerPublicKey, SignatureContent};
use sigstore_verify::{Error as Sigstore, VerificationPolicy, verify};
use stockade_diagnostics::text;
use stockade_document::Problem;
use stockade_manifest::marketplace::Signer;
use stockade_manifest::marketplace::identity::Pattern;

use super::Error;

/// The key in a PEM file, or in the base64 body of one, as the config holds it.
pub fn public_key_in(pem: &str) -> Result<String, Problem> {
    let inside = pem.split_once("BEGIN PUBLIC KEY-----").map_or(pem, |(_, rest)| rest);
    let body: String = inside.split("-----").take(1).flat_map(str::split_whitespace).collect();
    parse_key(&body).map(|_| body)
}

fn parse_key(body: &str) -> Result<DerPublicKey, Problem> {
    let key = STANDARD.decode(body).ok().map(DerPublicKey::new);
    key.filter(|key| VerificationKey::from_spki(key).is_ok()).ok_or_else(|| {
        Problem::new("that is not an ECDSA, Ed25519 or RSA public key")
            .with_hint("give the marketplace's cosign.pub")
    })
}

/// `what` names the file in errors.
pub fn check_signature(
    signer: &Signer,
    what: &str,
    file: &[u8],
    bundle: &[u8],
) -> Result<(), Error> {
    let bundle = Bundle::from_json(&String::from_utf8_lossy(bundle)).map_err(|error| {
        bad(what, format!("it is not a Sigstore bundle, as cosign 3 writes them ({error})"))
    })?;
    match signer {
        Signer::Key { public_key } => {
            check_by_key(&parse_key(public_key)?, what.to_owned(), file, &bundle)
        }
        Signer::Keyless { identity_regexp, oidc_issuer } => check_keyless(
            &Pattern::new(identity_regexp)?,
            oidc_issuer,
            what.to_owned(),
            file,
            &bundle,
        ),
    }
}

fn bad(what: &str, why: impl ToString) -> Error {
    Error::BadBundle { what: what.to_owned(), why: text::shorten(&why.to_string(), 300).into() }
}

/// The key is all the trust there is, so its signature need be in no public log. The crate's
/// `verify` refuses a bundle that has neither a log entry nor a timestamp.
fn check_by_key(
    key: &DerPublicKey,
    what: String,
    file: &[u8],
    bundle: &Bundle,
) -> Result<(), Error> {
    let SignatureContent::MessageSignature(signed) = &bundle.content else {
        return Err(bad(&what, "it is an attestation, and not the file's signature"));
    };
    let stated = signed.message_digest.as_ref().ok_or_else(|| bad(&what, "it names no file"))?;
    let digests = [
        sha256(file).as_bytes().to_vec(),
        sha384(file).as_bytes().to_vec(),
        sha512(file).as_bytes().to_vec(),
    ];
    if digests.iter().all(|digest| digest != stated.digest.as_bytes()) {
        return Err(Error::OtherFile { what });
    }
    KeyAlgorithm::from_spki(key)
        .and_then(|algorithm| algorithm.resolve_signing_scheme(stated.algorithm))
        .and_then(|scheme| {
            VerificationKey::from_spki_with_scheme(key, scheme)?.verify(file, &signed.signature)
        })
        .map_err(|_| Error::WrongKey { what })
}

fn check_keyless(
    identity: &Pattern,
    issuer: &str,
    what: String,
    file: &[u8],
    bundle: &Bundle,
) -> Result<(), Error> {
    let root = TrustedRoot::from_json(SIGSTORE_PRODUCTION_TRUSTED_ROOT)
        .map_err(|error| bad(&what, error))?;
    // The crate compares identities only for equality.
    match verify(file, bundle, &VerificationPolicy::any_identity().require_issuer(issuer), &root) {
        Ok(verified) => match verified.identity().map(ToString::to_string) {
            Some(signer) if identity.matches(&signer) => Ok(()),
            other => Err(Error::WrongSigner { what, signer: other.unwrap_or_default() }),
        },
        Err(Sigstore::ArtifactMismatch { .. }) => Err(Error::OtherFile { what }),
        Err(Sigstore::IssuerMismatch { expected, actual }) => {
            Err(Error::WrongIssuer { what, found: actual.unwrap_or_default(), expected })
        }
        Err(other) => Err(bad(&what, other)),
    }
}
