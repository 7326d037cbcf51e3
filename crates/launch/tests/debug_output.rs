//! No type that holds a secret prints it through `Debug`, in this crate or in those that it uses.

#![allow(clippy::unwrap_used, reason = "test code")]

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::time::Duration;

use stockade_launch::oracle::OracleOutcome;
use stockade_launch::{PluginOutcome, Secrets, UserContext};
use stockade_manifest::addon::Manifest;
use stockade_manifest::oracle::{Case, InputValues};
use stockade_manifest::runner::Invocation;
use stockade_policy::config::Config;
use stockade_policy::rules::Rules;
use stockade_policy::signing::SigningKey;
use stockade_sandbox::Spec;
use stockade_store::{Additions, Plugin, Receipt, Record, SecretName, SecretStorage};
use zeroize::Zeroizing;

const SECRET: &str = "sesame-0123456789-sesame-0123456";

/// Method lookup prefers this wrapper's own `debug_output`, which exists only if `T` has `Debug`,
/// to that of [`WithoutDebug`]. So a type without `Debug` passes, and is checked once it gains one.
struct Printed<'a, T>(&'a T);

impl<T: Debug> Printed<'_, T> {
    fn debug_output(&self) -> String {
        format!("{:?}", self.0)
    }
}

trait WithoutDebug {
    fn debug_output(&self) -> String {
        String::new()
    }
}

impl<T> WithoutDebug for Printed<'_, T> {}

/// Whether the output has the secret, as text or as a list of bytes.
fn shows_secret(output: &str) -> bool {
    let bytes = format!("{:?}", SECRET.as_bytes());
    output.contains(SECRET) || output.contains(bytes.trim_matches(['[', ']']))
}

macro_rules! assert_hides_secret {
    ($value:expr) => {
        let output = Printed(&$value).debug_output();
        assert!(!shows_secret(&output), "{output}");
    };
}

fn rules() -> Rules {
    let text = format!(
        "[secret_detection]
         custom_patterns = ['{SECRET}']
         exclude_patterns = ['{SECRET}']

         [[gateway.servers]]
         name = 'local'
         command = 'server'
         args = ['--token', '{SECRET}']
         env = {{ API_KEY = '{SECRET}' }}
         headers = {{ Unused = '{SECRET}' }}
         secrets = ['TOKEN']

         [[gateway.servers]]
         name = 'remote'
         transport = 'http'
         url = 'https://example.test/mcp?key={SECRET}'
         headers = {{ Authorization = '{SECRET}' }}
         env = {{ UNUSED = '{SECRET}' }}"
    );
    let config = Config::parse(text.as_bytes()).unwrap();
    assert_eq!(config.servers().count(), 2);
    Rules { config, ..Rules::default() }
}

#[test]
fn the_check_sees_a_secret_that_is_printed() {
    assert!(shows_secret(&Printed(&SECRET).debug_output()));
    assert!(shows_secret(&Printed(&SECRET.as_bytes()).debug_output()));
}

#[test]
fn entries_and_manifests_hide_their_values() {
    let rules = rules();
    assert_hides_secret!(rules);
    for server in rules.config.servers() {
        assert_hides_secret!(server.transport.keys());
    }
    let text = format!("[addon]\nname = 'a'\n[mcp]\ncommand = 'b'\nenv = {{ KEY = '{SECRET}' }}");
    assert_hides_secret!(Manifest::parse(text.as_bytes()).unwrap());
    assert_hides_secret!(Invocation::parse(&["npx", "a", "--token", SECRET]).unwrap());
}

#[test]
fn a_redactor_hides_its_known_values_and_patterns() {
    let mut redactor = rules().redactor();
    redactor.add_known(SECRET);
    assert_hides_secret!(redactor);
}

#[test]
fn stored_and_pending_secrets_are_hidden() {
    let home = tempfile::tempdir().unwrap();
    let env = BTreeMap::from([
        ("API_KEY".into(), SECRET.into()),
        ("STOCKADE_HOME".into(), home.path().into()),
    ]);
    let mut user = UserContext::new(home.path(), home.path().to_owned(), env).unwrap();
    user.pending_secrets.push(("OTHER".to_owned(), Zeroizing::new(SECRET.to_owned())));
    let name = SecretName { addon: None, name: "TOKEN" };
    user.store.set_secret(name, SECRET, SecretStorage::File).unwrap();

    assert_hides_secret!(user);
    assert_hides_secret!(user.store.secrets().unwrap());
    assert_hides_secret!(Secrets::of(&user, rules().config.servers().next().unwrap()).unwrap());
}

#[test]
fn a_program_to_start_hides_its_arguments_and_variables() {
    assert_hides_secret!(Spec {
        program: "server".into(),
        argv: vec!["server".into(), SECRET.into()],
        env: vec![("TOKEN".into(), SECRET.into())],
        cwd: "/".into(),
        confinement: None,
        remove_after: Vec::new(),
        descriptor_limit: None,
    });
}

#[test]
fn a_signing_key_hides_its_seed() {
    assert_hides_secret!(SigningKey::from_seed(SECRET.as_bytes().try_into().unwrap()));
}

#[test]
fn an_oracles_values_and_detail_are_hidden() {
    let values = InputValues::from([("name".to_owned(), Zeroizing::new(SECRET.to_owned()))]);
    assert_hides_secret!(values);
    assert_hides_secret!(Case { file: "a".to_owned(), answer: None, inputs: values });
    let detail = SECRET.to_owned();
    assert_hides_secret!(OracleOutcome {
        answer: Ok(true),
        detail,
        stderr_bytes: 0,
        took: Duration::ZERO
    });
}

#[test]
fn a_receipt_hides_its_additions_and_its_copies_of_entries() {
    let entry = rules().config.servers().next().unwrap().approved_content();
    let pairs = vec![("NAME".to_owned(), SECRET.to_owned())];
    let additions = Additions {
        env: pairs.clone(),
        args: vec![SECRET.to_owned()],
        inputs: pairs.clone(),
        headers: pairs,
        ..Additions::default()
    };
    let record = Record { approved_content: Some(entry.clone()), ..Record::default() };
    assert_hides_secret!(additions);
    assert_hides_secret!(record);
    assert_hides_secret!(Receipt {
        record,
        additions,
        replaced: Some(entry),
        ..Receipt::default()
    });
}

#[test]
fn a_plugin_hides_its_arguments_and_its_unmasked_output() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = format!(
        "[plugin]\nname = 'a'\nversion = '1'\n[hooks.pre_read]\ncommand = 'b --token {SECRET}'"
    );
    fs::write(folder.path().join("plugin.toml"), manifest).unwrap();
    assert_hides_secret!(Plugin::read(folder.path()).unwrap());
    assert_hides_secret!(PluginOutcome { stdout: SECRET.to_owned(), ..PluginOutcome::default() });
}
