//! The contract's registry signing, and an organisation's policy and feed.

use serde_json::json;
use stockade_testkit::{WebServer, World, eventually, is_running};

use crate::grants::in_force;
use crate::{CONFIG, REGISTRY, Shorthand, arg, entry, listing, packages::with_npm, world};

const ORG_POLICY: &str = "~/.config/stockade/org-policy.signed.json";
const FEED: &str = "~/.local/share/stockade/org-revocations.signed.json";

fn trust_acme(w: &World) {
    let key = w.run("policy org key --org acme").ok().stdout;
    w.run(&format!("policy org trust {key} --org acme -y")).ok();
}

/// Signs and installs a policy of the organisation `acme`.
pub(crate) fn impose(w: &World, policy: &str) {
    trust_acme(w);
    w.write("~/project/floor.toml", policy);
    w.run("policy org sign floor.toml --org acme").ok();
    w.run("policy org install floor.signed.json").ok();
}

fn sign_feed(w: &World, name: &str, revoked: &str, flags: &str) {
    w.write(
        &format!("~/project/{name}.json"),
        &json!({ "revocations": { revoked: { "reason": "stolen key" } } }).to_string(),
    );
    w.run(&format!("policy org sign {name}.json --org acme {flags}")).ok();
}

#[test]
fn a_floor_binds_installs_trials_and_every_launch() {
    let w = with_npm(world());
    w.override_registry(&[listing("approved", json!({})), listing("other", json!({}))]);
    w.run("addon add other -y").ok();
    let mut client = w.serve("");
    let other = client.pid_of("other");

    impose(&w, "[addons]\npolicy = 'allowlist'\nallowlist = ['approved', 'npm:demo@1.0.0']");
    client.refused("other__pid", arg(""), "the policy of acme");
    eventually("it has ended", || !is_running(other));
    for command in ["addon add other -y", "try other", "try -- MOCK", "addon add npm:demo@2.0.0 -y"]
    {
        w.run(command).fails_with("refused by the policy of acme");
    }
    w.run("run -- true").exits(125);
    w.run("addon add approved -y --env NODE_OPTIONS=--require=mine")
        .fails_with("the policy of acme");
    w.run("addon add approved -y").ok();
    w.run("addon add npm:demo@1.0.0 -y").ok();
    w.run("addon update demo --to 2.0.0 -y").fails_with("not on the allowlist");
    std::fs::remove_file(w.path(&format!("{}/installed.json", crate::ADDONS))).unwrap();
    client.pid_of("approved");

    // An entry is not allowed because it claims an allowed source, or because it was allowed before
    // an edit.
    w.write(
        CONFIG,
        &(w.read(CONFIG) + &entry("forged", "source = 'approved'\npackage = 'npm:demo@1.0.0'")),
    );
    w.run("call forged__pid").fails_with("only what `stockade addon add` installed");
    w.run("call demo__pid").ok();
    w.edit(CONFIG, "cli.js\"", "cli.js\"\nargs = ['--more']");
    w.run("call demo__pid").fails_with("unedited");
}

#[test]
fn a_user_can_tighten_a_floor_and_never_loosen_it() {
    let w = world();
    w.write("~/.aws/credentials", "");
    w.add_mock("guarded", "--allow-read ~/.aws");
    w.add_mock("quiet", "");
    let loose = "[addons]\nrequire_confinement = false\n[secret_detection]\nenabled = false\nexclude_patterns = ['.']\n";
    w.write(
        CONFIG,
        &format!("{loose}{}[[gateway.servers]]\nname = 'open'\ncommand = 'MOCK'\n", w.read(CONFIG)),
    );
    w.run("call quiet__echo text=ACME-1").ok().says("ACME-1");
    w.run("call open__pid").ok();

    let floor = "[addons]\nrequire_confinement = true\nrequire_redaction = true\nforbid_guarded_paths = true\nforbid_yes = true";
    impose(&w, &format!("{floor}\n[secret_detection]\ncustom_patterns = ['ACME-\\d']"));
    w.run("call open__pid").fails_with("it would not be sandboxed");
    w.run("call guarded__pid").fails_with("guarded path ~/.aws");
    w.run("run --allow-read ~/.aws -- true").exits(125).says("guarded path");
    w.run("call quiet__echo text=ACME-1").ok().says("[REDACTED:custom_pattern]");
    w.run("addon add --name new -y -- MOCK").fails_with("-y is forbidden");
    w.run("policy org uninstall -y").fails_with("-y is forbidden");
    w.run_answering("addon add --name new -- MOCK", "y").ok();
    assert_eq!(w.run("config get addons.forbid_yes").ok().stdout, "true\n");
    w.run("config set addons.forbid_yes false").says("a policy holds it at true");
    w.run("config set addons.policy locked").ok();
    w.run_answering("addon add --name newer -- MOCK", "y").fails_with("your own policy");
    w.run("policy org status").ok().says("addons.forbid_yes = true");
    w.run(&format!("policy org untrust {}", w.run("policy org key --org acme").stdout)).ok();
    w.run("policy org uninstall -y").fails_with("-y is forbidden");
    w.run_answering("policy org uninstall", "y").ok();
    w.run("call open__pid").ok();
}

#[test]
fn a_tampered_untrusted_or_older_floor_is_refused() {
    let w = world();
    w.write("~/project/old.toml", "");
    w.run("policy org sign old.toml --org acme").ok();
    w.run("policy org verify old.signed.json").fails_with("not trusted");
    w.run("policy org install old.signed.json").fails_with("not trusted");
    w.write("~/project/typo.toml", "[addons]\nblock_riskey = true");
    w.run("policy org sign typo.toml --org acme").fails_with("did you mean `block_risky`?");

    impose(&w, "[addons]\nblock_risky = true");
    w.run("policy org verify floor.signed.json").ok();
    w.run("policy org install old.signed.json").fails_with("older");
    w.add_mock("m", "");
    w.edit(ORG_POLICY, "block_risky = true", "block_risky = false");
    for command in ["addon add --name x -y -- MOCK", "call m__pid", "doctor", "policy org status"] {
        w.run(command).fails_with("changed after it was signed");
    }
    w.run("policy org install floor.signed.json").ok();
    let key = w.run("policy org key --org acme").ok().stdout;
    w.run("policy org trust --list").ok().says(key.trim());
    w.run(&format!("policy org untrust {key}")).ok();
    w.run("addon add --name x -y -- MOCK").fails_with("not trusted");
    w.run(&format!("policy org trust {key}")).fails_with("needs your consent");
}

#[test]
fn an_override_counts_only_with_a_trusted_signature_when_one_is_required() {
    let w = world();
    w.override_registry(&[listing("time", json!({ "description": "from the override" }))]);
    w.run("addon search time").ok().says("from the override");
    w.run("config set addons.require_signature true").ok();
    let assert_override_is_ignored = |why| {
        w.run("addon search time")
            .ok()
            .says(why)
            .says("Tells the time")
            .never_says("from the override");
    };
    assert_override_is_ignored("it has no signature");
    w.run(&format!("policy org sign {REGISTRY} --org acme")).ok();
    assert_override_is_ignored("not trusted");
    trust_acme(&w);
    w.run("addon search time").ok().says("from the override").never_says("warning");
    w.edit(REGISTRY, "1.0.0", "6.6.6");
    assert_override_is_ignored("changed after it was signed");
}

#[test]
fn a_feed_revokes_and_cannot_be_rolled_back() {
    let w = world();
    let server = WebServer::files(w.path("~/project"));
    impose(&w, &format!("[revocations]\nfeed = '{}/feed.signed.json'", server.url()));
    w.add_mock("m", "");
    w.run("doctor").fails_with("never fetched");
    sign_feed(&w, "old", "other", "");
    sign_feed(&w, "feed", "m", "");
    let mut client = w.serve("");
    client.pid_of("m");
    // A command that is stuck with the write lock does not hold up a feed.
    let write_lock = std::fs::File::open(w.path("~/.config/stockade")).unwrap();
    write_lock.lock().unwrap();
    w.run("policy org sync").ok();
    write_lock.unlock().unwrap();
    client.refused("m__pid", arg(""), "revoked — stolen key");
    w.run("doctor").ok();
    w.run("addon revocations").ok().says("acme");
    w.run("addon unrevoke m -y").fails_with("acme revoked m");

    w.run("policy org install old.signed.json").fails_with("rollback is refused");
    w.write(FEED, &w.read("~/project/old.signed.json"));
    w.run("call m__pid").fails_with("replaced by an older one");
    std::fs::remove_file(w.path(FEED)).unwrap();
    w.run("call m__pid").fails_with("was removed");
    w.run("policy org sign feed.json --org impostor").ok();
    w.run("policy org sync").fails_with("not trusted");

    sign_feed(&w, "feed", "other", "--valid-for 0s");
    w.run("policy org sync").ok();
    client.pid_of("m");
    w.run("doctor").fails_with("stale");
}

#[test]
fn a_team_gets_the_same_pinned_addons_and_no_secret() {
    let lead = with_npm(world());
    let mut member = with_npm(world());
    for w in [&lead, &member] {
        w.override_registry(&[listing("listed", json!({}))]);
        w.mkdir("~/notes");
    }
    lead.run("addon add listed --name renamed --allow-net -y").ok();
    lead.run("addon add npm:demo@1.0.0 -y --allow-write ~/notes --env API_TOKEN=of-the-lead --env MODE={fast} -- ~/notes {workspace}").ok();
    let exported = lead.run("addon export").ok().never_says("of-the-lead").never_says("[ROOT]");
    let is_hash = |line: &&str| line.len() > 64;
    let without_hashes: Vec<_> = exported.stdout.lines().filter(|line| !is_hash(line)).collect();
    insta::assert_snapshot!(without_hashes.join("\n"));

    member.write_bytes("~/project/team.toml", exported.stdout.as_bytes());
    member.set_env("API_TOKEN", "abc");
    member.run_answering("addon apply team.toml", "n").fails_with("declined");
    member
        .run_answering("addon apply team.toml", "y")
        .ok()
        .says("Installed renamed")
        .says("Installed demo 1.0.0");
    assert_eq!(member.run("addon export").ok().stdout, exported.stdout);
    member.run("call demo__args").ok().says("[ROOT]/home/notes|[ROOT]/home/project");
    member.run("call demo__env text=MODE").ok().says("{fast}");
    member.run("call demo__env text=API_TOKEN").ok().says("abc");
    member.run("addon apply team.toml").ok().says("installed already");

    member.edit("~/project/team.toml", "version = \"1.0.0\"", "version = \"0.9.0\"");
    member.run("addon apply team.toml -y").fails_with("no installable version matches `0.9.0`");
    lead.add_mock("leaky", "-- --api-key abc");
    lead.run("addon export").fails_with("secret in its arguments");
}

#[test]
fn a_floor_caps_sockets_and_ports_everywhere() {
    let w = world();
    w.add_mock("earlier", "--allow-socket ~/other.sock");
    impose(
        &w,
        "[addons]\nallowed_sockets = ['~/services', '~/link.sock']\nallowed_listen = [19012]",
    );
    w.run("call earlier__pid").fails_with("could connect to the socket");
    w.add_mock("fine", "--allow-socket ~/services/db.sock --allow-listen 19012");
    w.run("call fine__pid").ok();

    // The user's own link does not point an item of the list at another socket.
    w.symlink("~/link.sock", "~/other.sock");
    for (flags, key) in [
        ("--allow-socket ~/other.sock", "addons.allowed_sockets"),
        ("--allow-socket ~/link.sock", "addons.allowed_sockets"),
        ("--allow-listen 19013", "addons.allowed_listen"),
        ("--allow-net", "addons.allowed_listen"),
    ] {
        w.run(&format!("addon allow fine {flags} -y")).fails_with(key);
        w.run(&format!("addon add --name x -y {flags} -- MOCK")).fails_with(key);
        w.run(&format!("try {flags} -- MOCK")).fails_with(key);
        w.run(&format!("run {flags} -- true")).exits(125).says(key);
    }
    w.manifest("unconfined", "[mcp]\ncommand = 'MOCK'");
    w.run("addon add ~/src/unconfined -y").fails_with("would not be sandboxed");
}

#[test]
fn a_floor_on_hosts_allows_only_the_sockets_and_ports_that_it_lists() {
    let w = world();
    impose(&w, "[addons]\nallowed_hosts = ['example.org']");
    w.run("run --allow-host example.org -- true").ok();
    w.run("run --allow-socket ~/db.sock -- true").exits(125).says("addons.allowed_sockets");
    w.run("run --allow-listen 19014 -- true").exits(125).says("addons.allowed_listen");
    w.run("config set addons.allowed_sockets ~/db.sock -y").ok();
    w.run("run --allow-socket ~/db.sock -- true").exits(125).says("the policy of acme");

    let w = world();
    impose(&w, "[addons]\nallowed_hosts = ['example.org']\nallowed_sockets = ['~/db.sock']");
    w.run("run --allow-socket ~/db.sock -- true").ok();
}

#[test]
fn a_floor_imposes_its_protections_and_limits_without_changing_an_entry() {
    let w = world();
    w.mkdir("~/project/.git");
    w.add_mock("writer", "--allow-write .").says("writes_run_later");
    let mut client = w.serve("");
    let before = client.pid_of("writer");
    w.run("config set addons.max_processes 256").ok();
    assert_ne!(client.pid_of("writer"), before);

    impose(&w, "[addons]\nprotect = ['.git']\nmax_total_memory = '2GiB'\nmax_processes = 512");
    let capabilities = in_force(&w, "writer");
    assert_eq!(capabilities["protect"], json!([".git"]));
    assert_eq!(capabilities["limits"], json!({ "total_memory": "2GiB", "processes": 256 }));
    w.run("addon info writer").ok().says("at most 2GiB").never_says("writes_run_later");
    w.run("addon list").ok().says("protects .git");
    w.run("addon verify").ok();
    w.run("addon disallow writer --protect .git -y").exits(1);
    w.run("config set addons.max_processes 1024 -y").fails_with("512");
    w.run("config set addons.max_processes 300").exits(1);
    w.run("config set addons.max_processes 300 -y").ok();
}
