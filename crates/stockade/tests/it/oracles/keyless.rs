//! Keyless signatures, offline, on the real bundles that come with the `sigstore-verify` crate.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use stockade_install::marketplace::{Error, check_signature, public_key_in};
use stockade_manifest::marketplace::Signer;

const GITHUB: &str = "https://token.actions.githubusercontent.com";

fn test_data() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    let listed = cargo
        .args(["metadata", "--format-version=1", "--filter-platform=host-tuple"])
        .output()
        .unwrap();
    let listed: Value = serde_json::from_slice(&listed.stdout).unwrap();
    let found = listed["packages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|package| package["name"] == "sigstore-verify");
    Path::new(found.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("test_data")
}

fn keyless(pattern: &str, issuer: &str) -> Signer {
    Signer::Keyless { identity_regexp: pattern.into(), oidc_issuer: issuer.into() }
}

#[test]
fn the_right_identity_passes_and_a_look_alike_does_not() {
    let folder = test_data();
    let read = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let file = read("bundles/signed-package-2.1.0-hb0f4dca_0.conda");
    let bundle = read("bundles/conda-attestation.sigstore.json");
    let check = |pattern: &str, issuer, file: &[u8]| {
        check_signature(&keyless(pattern, issuer), "it", file, &bundle)
    };
    let right = r"^https://github\.com/prefix-dev/sigstore-example/\.github/workflows/action\.yaml@refs/heads/";
    check(right, GITHUB, &file).unwrap();
    for (real, alike) in
        [("prefix-dev", "prefix"), ("-example", "-examp1e"), ("heads", "tags"), ("https://", "x|")]
    {
        assert!(
            matches!(
                check(&right.replace(real, alike), GITHUB, &file),
                Err(Error::WrongSigner { .. })
            ),
            "{alike}"
        );
    }
    assert!(matches!(check(right, "https://gitlab.com", &file), Err(Error::WrongIssuer { .. })));
    assert!(matches!(check(right, GITHUB, b"other"), Err(Error::OtherFile { .. })));

    // A bundle from `cosign sign-blob` is accepted, but not without its entry in the public log.
    let file = read("bundles/cosign-v3-blob.txt");
    let bundle = read("bundles/cosign-v3-blob.sigstore.json");
    let person = keyless("^[^@]+@", "https://github.com/login/oauth");
    check_signature(&person, "it", &file, &bundle).unwrap();
    let mut unlogged: Value = serde_json::from_slice(&bundle).unwrap();
    unlogged["verificationMaterial"]["tlogEntries"] = Value::Array(Vec::new());
    assert!(matches!(
        check_signature(&person, "it", &file, unlogged.to_string().as_bytes()),
        Err(Error::BadBundle { .. })
    ));

    // Neither kind of signature stands in for the other.
    let key = Signer::Key {
        public_key: public_key_in(&String::from_utf8(read("managed-key/key.pub")).unwrap())
            .unwrap(),
    };
    let signed = read("managed-key/artifact.txt");
    let by_key = read("managed-key/bundle.sigstore.json");
    check_signature(&key, "it", &signed, &by_key).unwrap();
    assert!(
        check_signature(&key, "it", &file, &bundle).is_err()
            && check_signature(&keyless("^", GITHUB), "it", &signed, &by_key).is_err()
    );
}
