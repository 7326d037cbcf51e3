//! What each kind of consent lets through.

use std::collections::BTreeMap;

use stockade_permissions::Grants;
use stockade_policy::refusal::{Objection, Refusal};
use stockade_policy::signing::SigningKey;

use super::front_end::{Home, Script};
use crate::addons::{AddonData, ChangeGrants, InstallReview, Remove, TypedGrants};
use crate::console::{AddSource, RemoveSource};
use crate::org::{TrustKey, Uninstall};
use crate::plan::{Committing, Done};
use crate::publishers::ForgetKey;
use crate::revocations::{LiftRevocation, Revoke};
use crate::settings::ChangeSetting;
use crate::{Consent, Error, OnMalware, Ops, Plan, authoring, commit_unasked, plugins};

type Operation = fn(&Home, &Script) -> Result<(), Error>;

/// Operations that widen access. Each can be done once in a [`furnished_home`].
const WIDENINGS: &[(&str, Operation)] = &[
    ("install", |home, script| attempt(home, home.plan_install("new"), script)),
    ("allow", |home, script| {
        let network = TypedGrants { network: true, ..TypedGrants::default() };
        attempt(home, ChangeGrants::allow(&home.ops, "m", &network)?, script)
    }),
    ("plugin", |home, script| {
        let review = plugins::InstallReview::of(&home.ops, "p".as_ref())?;
        attempt(home, review.plan(&home.ops, OnMalware::Refuse)?, script)
    }),
    ("setting", |home, script| {
        attempt(home, ChangeSetting::plan(&home.ops, "audit.keep", "1")?, script)
    }),
    ("unrevoke", |home, script| {
        attempt(home, LiftRevocation::plan(&home.ops, "bad".parse()?)?, script)
    }),
    ("unpin", |home, script| attempt(home, ForgetKey::plan(&home.ops, "@acme")?, script)),
    ("source", |home, script| attempt(home, RemoveSource::plan(&home.ops, "vault")?, script)),
    ("trust", |home, script| {
        let key = SigningKey::from_seed(&[7; 32]).public_key();
        attempt(home, TrustKey::plan(&home.ops, &key, "acme")?, script)
    }),
    ("uninstall", |home, script| attempt(home, Uninstall, script)),
];

fn attempt(home: &Home, plan: impl Plan, script: &Script) -> Result<(), Error> {
    home.run(plan, script)?;
    Ok(())
}

fn furnished_home() -> Home {
    let home = Home::new();
    let ops = &home.ops;
    home.agree(home.plan_install("m"));
    home.agree(Revoke::plan("bad".parse().unwrap(), None));
    home.agree(ChangeSetting::plan(ops, "addons.require_signature", "true").unwrap());
    home.write("vault/file", "");
    home.agree(AddSource::plan(ops, "vault", &home.path("vault"), false).unwrap());
    authoring::new_plugin(ops, "p").unwrap();
    let keys = BTreeMap::from([("@acme".to_owned(), "key".to_owned())]);
    ops.store().lock().unwrap().save_trusted_publishers(keys).unwrap();
    home
}

fn forbid_yes(home: &Home) {
    home.agree(ChangeSetting::plan(&home.ops, "addons.forbid_yes", "true").unwrap());
}

fn is_yes_forbidden(result: &Result<(), Error>) -> bool {
    matches!(
        result,
        Err(Error::Refused(Refusal::Policy { objection: Objection::YesForbidden, .. }))
    )
}

#[test]
fn declining_changes_nothing_and_agreeing_is_logged() {
    let home = furnished_home();
    for (name, operation) in WIDENINGS {
        let before = home.files();
        let declined = operation(&home, &Script::answering("n"));
        assert!(matches!(declined, Err(Error::Declined)), "{name}: {declined:?}");
        assert!(home.files() == before, "{name}");

        let records = home.records().len();
        operation(&home, &Script::answering("y")).unwrap();
        assert!(home.records().len() > records, "{name}");
    }
}

#[test]
fn yes_answers_for_a_widening_without_a_question() {
    let home = furnished_home();
    for (name, operation) in WIDENINGS {
        let script = Script::assuming_yes();
        operation(&home, &script).unwrap();
        assert!(script.questions.borrow().is_empty(), "{name}");
    }
}

#[test]
fn forbid_yes_stops_every_widening_until_a_person_answers() {
    let home = furnished_home();
    forbid_yes(&home);
    for (name, operation) in WIDENINGS {
        let before = home.files();
        let refused = operation(&home, &Script::assuming_yes());
        assert!(is_yes_forbidden(&refused), "{name}: {refused:?}");
        assert!(home.files() == before, "{name}");
        operation(&home, &Script::answering("y")).unwrap();
    }
}

#[test]
fn forbid_yes_holds_for_a_plan_that_was_made_before_it() {
    let home = Home::new();
    let plan = home.plan_install("m");
    forbid_yes(&home);
    assert!(is_yes_forbidden(&attempt(&home, plan, &Script::assuming_yes())));
}

#[test]
fn forbid_yes_holds_for_a_repair_while_other_rules_are_broken() {
    let home = Home::new();
    forbid_yes(&home);
    stockade_store::file::write(&home.ops.store().revocations_file(), b"{").unwrap();
    assert!(is_yes_forbidden(&attempt(&home, Uninstall, &Script::assuming_yes())));
    home.agree(Uninstall);
}

#[test]
fn forbid_yes_leaves_a_removal_to_yes() {
    let home = furnished_home();
    forbid_yes(&home);
    let remove = || Remove::plan(&home.ops, "m", AddonData::Keep).unwrap();
    assert!(matches!(attempt(&home, remove(), &Script::answering("n")), Err(Error::Declined)));
    attempt(&home, remove(), &Script::assuming_yes()).unwrap();
}

#[test]
fn consent_to_forget_a_key_is_for_that_key_alone() {
    let home = furnished_home();
    let stale = ForgetKey::plan(&home.ops, "@acme").unwrap();
    let keys = BTreeMap::from([("@acme".to_owned(), "another key".to_owned())]);
    home.ops.store().lock().unwrap().save_trusted_publishers(keys.clone()).unwrap();

    let committed = attempt(&home, stale, &Script::answering("y"));
    assert!(matches!(committed, Err(Error::PublisherKeyChangedMeanwhile(_))));
    assert_eq!(home.ops.store().trusted_publishers().unwrap(), keys);
}

#[test]
fn a_plan_that_needs_consent_cannot_be_committed_unasked() {
    let home = Home::new();
    let before = home.files();
    assert!(matches!(commit_unasked(&home.ops, home.plan_install("m")), Err(Error::CannotConfirm)));
    assert!(home.files() == before);
}

#[test]
fn a_denials_proposal_takes_a_person() {
    let home = furnished_home();
    let hosts = vec!["a.example".parse().unwrap()];
    let proposed = Grants { hosts, ..Grants::default() };
    let plan = || ChangeGrants::allow_denied(&home.ops, "m", &proposed).unwrap();
    let assumed = attempt(&home, plan().unwrap(), &Script::assuming_yes());
    assert!(matches!(assumed, Err(Error::Declined)));
    home.agree(plan().unwrap());
    assert!(plan().is_none());
}

#[test]
fn a_name_has_to_be_typed_exactly() {
    struct NeedsName;

    impl Plan for NeedsName {
        type Outcome = ();

        fn consent(&self) -> Consent {
            Consent::TypedName { name: "shop".to_owned(), purpose: "add it" }
        }

        fn perform(self, _: &Ops, _: Committing) -> Result<Done<()>, Error> {
            Ok(Done::unlogged(()))
        }
    }

    let home = Home::new();
    assert!(matches!(home.run(NeedsName, &Script::assuming_yes()), Err(Error::CannotAskForName)));
    assert!(matches!(home.run(NeedsName, &Script::answering("y")), Err(Error::Declined)));
    home.run(NeedsName, &Script::answering("shop")).unwrap();
}

#[test]
fn a_consent_screen_gets_no_secret() {
    let home = Home::new();
    let env = [("API_TOKEN", "private-value"), ("LEVEL", "debug")];
    let env = env.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let review = InstallReview::of(home.draft("m", env.into())).unwrap();
    let shown = serde_json::to_string(review.disclosure()).unwrap();
    assert!(shown.contains("debug") && !shown.contains("private-value"), "{shown}");
}
