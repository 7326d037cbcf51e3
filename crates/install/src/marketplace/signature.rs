//! Verifies Sigstore bundles offline, against the trust root that is compiled into Stockade.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sigstore_verify::crypto::{KeyAlgorithm, VerificationKey, sha256, sha384, sha512};
use sigstore_verify::trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};
use sigstore_verify::types::{Bundle, DerPublicKey, SignatureContent};
use sigstore_verify::{Error as SigstoreError, VerificationPolicy, verify};
use stockade_document::Problem;
use stockade_manifest::marketplace::Signer;
use stockade_manifest::marketplace::identity::Pattern;

use super::{BundleError, Error};

/// Returns the base64 body of a public key, which is what the config holds. `pem` is a PEM file,
/// or only the body of a PEM file.
pub fn public_key_in(pem: &str) -> Result<String, Problem> {
    let after_header = match pem.split_once("BEGIN PUBLIC KEY-----") {
        Some((_, rest)) => rest,
        None => pem,
    };
    let before_footer = after_header.split("-----").next().unwrap_or_default();
    let body: String = before_footer.split_whitespace().collect();
    parse_key(&body)?;
    Ok(body)
}

/// Checks that `signer` signed `file`. `what` describes the file in errors.
pub fn check_signature(
    signer: &Signer,
    what: &str,
    file: &[u8],
    bundle: &[u8],
) -> Result<(), Error> {
    let bundle = Bundle::from_json(&String::from_utf8_lossy(bundle))
        .map_err(|error| bad_bundle(what, BundleError::NotABundle(error.into())))?;
    match signer {
        Signer::Key { public_key } => check_with_key(&parse_key(public_key)?, what, file, &bundle),
        Signer::Keyless { identity_regexp, oidc_issuer } => {
            check_keyless(&Pattern::new(identity_regexp)?, oidc_issuer, what, file, &bundle)
        }
    }
}

fn parse_key(body: &str) -> Result<DerPublicKey, Problem> {
    if let Ok(der) = STANDARD.decode(body) {
        let key = DerPublicKey::new(der);
        if VerificationKey::from_spki(&key).is_ok() {
            return Ok(key);
        }
    }
    Err(Problem::new("that is not an ECDSA, Ed25519 or RSA public key")
        .with_hint("give the marketplace's cosign.pub"))
}

/// Checks a signature directly against the key.
///
/// The user trusts the key itself, so the signature does not have to be in a public log.
/// [`verify`] cannot be used, because it refuses a bundle that has no log entry and no timestamp.
fn check_with_key(
    key: &DerPublicKey,
    what: &str,
    file: &[u8],
    bundle: &Bundle,
) -> Result<(), Error> {
    let SignatureContent::MessageSignature(signed) = &bundle.content else {
        return Err(bad_bundle(what, BundleError::Attestation));
    };
    let Some(stated) = &signed.message_digest else {
        return Err(bad_bundle(what, BundleError::NoDigest));
    };
    if !is_digest_of(stated.digest.as_bytes(), file) {
        return Err(Error::OtherFile { what: what.to_owned() });
    }
    KeyAlgorithm::from_spki(key)
        .and_then(|algorithm| algorithm.resolve_signing_scheme(stated.algorithm))
        .and_then(|scheme| VerificationKey::from_spki_with_scheme(key, scheme))
        .and_then(|key| key.verify(file, &signed.signature))
        .map_err(|_| Error::WrongKey { what: what.to_owned() })
}

fn is_digest_of(digest: &[u8], file: &[u8]) -> bool {
    digest == sha256(file).as_bytes()
        || digest == sha384(file).as_bytes()
        || digest == sha512(file).as_bytes()
}

fn check_keyless(
    identity: &Pattern,
    issuer: &str,
    what: &str,
    file: &[u8],
    bundle: &Bundle,
) -> Result<(), Error> {
    let root = TrustedRoot::from_json(SIGSTORE_PRODUCTION_TRUSTED_ROOT)
        .map_err(|error| bad_bundle(what, BundleError::Unverified(error.into())))?;
    // `verify` can compare an identity only for equality, so the pattern is matched afterwards.
    let policy = VerificationPolicy::any_identity().require_issuer(issuer);
    let what = what.to_owned();
    let verified = match verify(file, bundle, &policy, &root) {
        Ok(verified) => verified,
        Err(SigstoreError::ArtifactMismatch { .. }) => return Err(Error::OtherFile { what }),
        Err(SigstoreError::IssuerMismatch { expected, actual }) => {
            return Err(Error::WrongIssuer { what, found: actual.unwrap_or_default(), expected });
        }
        Err(other) => return Err(bad_bundle(&what, BundleError::Unverified(other.into()))),
    };
    match verified.identity().map(ToString::to_string) {
        Some(signer) if identity.matches(&signer) => Ok(()),
        signer => Err(Error::WrongSigner { what, signer: signer.unwrap_or_default() }),
    }
}

fn bad_bundle(what: &str, reason: BundleError) -> Error {
    Error::BadBundle { what: what.to_owned(), reason }
}
