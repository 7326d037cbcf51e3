//! Each commit leaves its record, with the released name and fields in the released order.

use stockade_policy::signing::SigningKey;

use super::front_end::Home;
use crate::addons::{AddonData, ChangeGrants, Remove, SetEnabled, TypedGrants};
use crate::clients::Connect;
use crate::clients::disconnect::{Disconnect, MissingSecret};
use crate::console::{AddSource, RemoveSource};
use crate::org::{TrustKey, Uninstall, UntrustKey};
use crate::revocations::{LiftRevocation, Revoke};
use crate::secrets::{RemoveSecret, SecretId, SecretStorage, SecretValue, StoreSecret};
use crate::settings::ChangeSetting;
use crate::{OnMalware, authoring, plugins};

/// Each record as `event: field field …`.
fn shapes(home: &Home) -> Vec<String> {
    let mut shapes = Vec::new();
    for record in home.records() {
        let mut fields: Vec<_> = record.keys().map(String::as_str).collect();
        assert!(fields.contains(&"client"));
        assert_eq!(fields.split_off(fields.len() - 2), ["session", "workspace"]);
        if record["client"] == "stockade" {
            assert_eq!(fields.pop(), Some("client"));
        }
        assert_eq!(fields[0], "event");
        shapes.push(format!("{}: {}", record["event"].as_str().unwrap(), fields[1..].join(" ")));
    }
    shapes
}

#[test]
fn an_addons_life_is_on_record() {
    let home = Home::new();
    let network = TypedGrants { network: true, ..TypedGrants::default() };
    home.agree(home.plan_install("m"));
    home.agree(ChangeGrants::allow(&home.ops, "m", &network).unwrap());
    // The addon has this grant by now, so nothing is recorded.
    home.agree(ChangeGrants::allow(&home.ops, "m", &network).unwrap());
    home.agree(ChangeGrants::disallow(&home.ops, "m", &network).unwrap());
    home.agree(SetEnabled::disable("m"));
    home.agree(SetEnabled::enable("m"));
    home.agree(Remove::plan(&home.ops, "m", AddonData::Delete).unwrap());
    let expected = [
        "install: addon version source package content_hash",
        "grant: addon capabilities secrets",
        "grant: addon capabilities secrets",
        "grant: addon capabilities secrets",
        "disable: addon",
        "enable: addon",
        "remove: addon purged",
    ];
    assert_eq!(shapes(&home), expected);
}

#[test]
fn a_plugins_life_is_on_record() {
    let home = Home::new();
    let ops = &home.ops;
    authoring::new_plugin(ops, "p").unwrap();
    home.agree(
        plugins::InstallReview::of(ops, "p".as_ref())
            .unwrap()
            .plan(ops, OnMalware::Refuse)
            .unwrap(),
    );
    home.agree(plugins::SetEnabled::disable(ops, "p").unwrap());
    let plugins::Enabling::Switch(enable) = plugins::SetEnabled::enable(ops, "p").unwrap() else {
        panic!("an approved plugin needs no review");
    };
    home.agree(enable);
    home.agree(plugins::Remove::plan(ops, "p").unwrap());
    let expected = [
        "install: addon kind version content_hash",
        "grant: addon kind permissions hooks",
        "disable: addon kind",
        "enable: addon kind",
        "remove: addon kind",
    ];
    assert_eq!(shapes(&home), expected);
    assert!(home.records().iter().all(|record| record["kind"] == "plugin"));
}

#[test]
fn changes_of_the_rules_are_on_record() {
    let home = Home::new();
    let ops = &home.ops;
    let key = SigningKey::from_seed(&[7; 32]).public_key();
    home.write("vault/file", "");
    home.agree(ChangeSetting::plan(ops, "addons.block_risky", "true").unwrap());
    home.agree(Revoke::plan("bad".parse().unwrap(), None));
    home.agree(LiftRevocation::plan(ops, "bad".parse().unwrap()).unwrap());
    home.agree(TrustKey::plan(ops, &key, "acme").unwrap());
    home.agree(UntrustKey::plan(&key).unwrap());
    home.agree(Uninstall);
    home.agree(AddSource::plan(ops, "vault", &home.path("vault"), false).unwrap());
    home.agree(RemoveSource::plan(ops, "vault").unwrap());
    let expected = [
        "config: key value",
        "revoke: addon version",
        "unrevoke: addon version",
        "org_trust: org public_key",
        "org_untrust: public_key",
        "org_uninstall: ",
        "source_add: source",
        "source_remove: source",
    ];
    assert_eq!(shapes(&home), expected);
}

#[test]
fn edits_of_a_clients_file_are_on_record() {
    let home = Home::new();
    home.agree(Connect::plan(&home.ops, "cursor").unwrap());
    // The client is connected by now, so nothing is recorded.
    home.agree(Connect::plan(&home.ops, "cursor").unwrap());
    home.agree(Disconnect::plan(&home.ops, "cursor", MissingSecret::Fail).unwrap());
    assert_eq!(shapes(&home), ["connect: client file", "disconnect: client file"]);
}

#[test]
fn secrets_and_patterns_are_on_record_without_their_values() {
    let home = Home::new();
    let id = SecretId::parse("TOKEN", None).unwrap();
    let value = SecretValue::parse("private-value").unwrap();
    home.agree(StoreSecret::plan(id.clone(), value, SecretStorage::File));
    home.agree(RemoveSecret::plan(&home.ops, id).unwrap());
    let patterns = "secret_detection.custom_patterns";
    home.agree(ChangeSetting::plan(&home.ops, patterns, "private-value").unwrap());
    let expected = ["secret_set: name addon", "secret_remove: name addon", "config: key value"];
    assert_eq!(shapes(&home), expected);
    assert!(!format!("{:?}", home.records()).contains("private-value"));
}
