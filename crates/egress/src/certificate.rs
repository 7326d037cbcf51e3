//! Issues the certificate with which the relay stands in for the hosts that keys are bound to.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, GeneralSubtree, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, NameConstraints, PKCS_ECDSA_P256_SHA256,
};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};

/// A program that has run this long should be restarted when it is next idle, so that it gets a
/// new certificate.
pub const RENEW_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
const VALID_FOR: Duration = RENEW_AFTER.saturating_mul(3);
/// A certificate is valid from this long ago, in case the clock is set back.
const BACKDATED_BY: Duration = Duration::from_secs(60 * 60);
/// A line of PEM has 64 characters, which encode this many bytes.
const PEM_LINE_BYTES: usize = 48;

pub(crate) struct Issued {
    pub(crate) root: CertificateDer<'static>,
    pub(crate) leaf: CertificateDer<'static>,
    pub(crate) leaf_key: PrivatePkcs8KeyDer<'static>,
}

/// Makes a CA that can vouch only for `names`, and one certificate for all of the names. The CA's
/// key is then dropped, so the CA signs nothing else.
pub(crate) fn issue(names: Vec<String>) -> Result<Issued, rcgen::Error> {
    let mut root = parameters("Stockade CA for one launch", Vec::new())?;
    root.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    root.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    root.name_constraints = Some(NameConstraints {
        permitted_subtrees: names.iter().cloned().map(GeneralSubtree::DnsName).collect(),
        excluded_subtrees: Vec::new(),
    });
    let root_key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;

    let mut leaf = parameters("Stockade relay", names)?;
    leaf.use_authority_key_identifier_extension = true;
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let leaf_key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;

    Ok(Issued {
        leaf: leaf.signed_by(&leaf_key, &Issuer::from_params(&root, &root_key))?.into(),
        root: root.self_signed(&root_key)?.into(),
        leaf_key: leaf_key.serialize_der().into(),
    })
}

fn parameters(organization: &str, names: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let mut parameters = CertificateParams::new(names)?;
    parameters.distinguished_name.remove(DnType::CommonName);
    parameters.distinguished_name.push(DnType::OrganizationName, organization);
    let now = SystemTime::now();
    parameters.not_before = (now - BACKDATED_BY).into();
    parameters.not_after = (now + VALID_FOR).into();
    Ok(parameters)
}

pub(crate) fn to_pem(certificate: &CertificateDer<'_>) -> String {
    let mut pem = String::from("-----BEGIN CERTIFICATE-----\n");
    for line in certificate.chunks(PEM_LINE_BYTES) {
        BASE64_STANDARD.encode_string(line, &mut pem);
        pem.push('\n');
    }
    pem + "-----END CERTIFICATE-----\n"
}
