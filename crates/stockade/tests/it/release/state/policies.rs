//! What restricts calls and installs in a release's state: plugins, a signed policy, revocations.

use super::for_each_release;
use crate::{REGISTRY, Shorthand};

#[test]
fn an_approved_plugin_runs_and_its_hook_blocks_calls() {
    for_each_release(|_, home| {
        let w = &home.w;
        assert_eq!(home.call("guard__hello"), "hello");
        w.run("call resting__hello").exits(1);
        assert_eq!(home.call("notes__echo text=allowed"), "allowed");
        w.run("call notes__echo text=forbidden").exits(1);
        assert_eq!(home.json("log --event call_blocked --lines 1")["addon"], "guard");

        // The approval is of the manifest's hash, and it remembers which calls the hook guards.
        w.edit("~/.config/stockade/plugins/guard/plugin.toml", "1.0.0", "1.0.1");
        w.run("call guard__hello").exits(1);
        w.run("call notes__echo text=allowed").exits(1);
        assert_eq!(home.call("notes__v2"), "v2");
    });
}

#[test]
fn a_signed_policy_and_its_trusted_key_are_still_in_force() {
    for_each_release(|_, home| {
        let w = &home.w;
        assert!(!home.call("notes__echo text=ACME-1234").contains("ACME-1234"));
        w.run("config set addons.require_confinement true").ok();
        w.run("config set addons.require_confinement false -y").exits(1);
        for signed in ["~/org/policy.signed.json", "~/org/revoked.signed.json", REGISTRY] {
            w.run(&format!("policy org verify {signed}")).ok();
        }
        w.run("policy org install ~/org/older.signed.json -y").exits(1);
        w.run("policy org install ~/org/policy.signed.json -y").ok();
    });
}

#[test]
fn receipts_still_say_where_an_addon_came_from() {
    for_each_release(|_, home| {
        let w = &home.w;
        let policy = "[addons]\npolicy = 'allowlist'\nallowlist = ['notes', 'npm:demo']";
        w.write("~/org/stricter.toml", policy);
        // This machine's clock may be behind the recording's, and an older policy is refused.
        w.run("policy org uninstall -y").ok();
        // This signs with the release's private key, which is the only one that is trusted.
        w.run("policy org sign ~/org/stricter.toml --org acme").ok();
        w.run("policy org install ~/org/stricter.signed.json -y").ok();

        home.call("notes__pid");
        home.call("demo__pid");
        w.run("call bound__pid").exits(1);
    });
}

#[test]
fn its_remote_and_local_addons_are_admitted_by_address_and_by_hash() {
    for_each_release(|_, home| {
        let w = &home.w;
        // The stand-in for Node is the same file as the mock, and no hash admits an interpreter.
        for folder in
            std::env::split_paths(&w.env["PATH"]).filter(|one| one.starts_with(w.path("~")))
        {
            let _ = std::fs::remove_file(folder.join("node"));
        }
        let write_policy = |items: &[&str]| {
            let policy = format!("[addons]\npolicy = 'allowlist'\nallowlist = {items:?}");
            w.write("~/org/stricter.toml", &policy);
        };
        write_policy(&[]);
        let status = home.json("policy org status ~/org/stricter.toml");
        let item_of = |name: &str| {
            let mut addons = status["addons"].as_array().unwrap().iter();
            let addon = addons.find(|addon| addon["name"] == name).unwrap();
            addon["refusals"][0]["item"].as_str().unwrap()
        };
        let items = ["far", "bound"].map(item_of);
        assert!(items[0].starts_with("http") && items[1].starts_with("sha256:"), "{items:?}");

        write_policy(&items);
        w.run("policy org uninstall -y").ok();
        w.run("policy org sign ~/org/stricter.toml --org acme").ok();
        w.run("policy org install ~/org/stricter.signed.json -y").ok();
        home.call("bound__pid");
        w.run("tools --only far").ok().never_says("refused");
        w.run("call demo__pid").fails_with("not on the allowlist");
    });
}

#[test]
fn what_was_revoked_stays_revoked() {
    for_each_release(|_, home| {
        let add = |version| home.w.run(&format!("addon add npm:demo@{version} -y -- --bare"));
        add("6.6.6").fails_with("revoked by the feed");
        add("7.0.0").fails_with("revoked by the user");
        add("7.0.1").fails_with("revoked by the user");
        add("7.0.2").ok();
    });
}
