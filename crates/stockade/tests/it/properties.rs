//! What holds for any mix of callers, and for any grants. The cases come from a fixed seed.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};
use stockade_testkit::{Listening, Site, is_error, request, text};

use crate::{Shorthand, arg, world};

pub(crate) fn for_all<S: Strategy>(cases: u32, strategy: S, check: impl Fn(S::Value)) {
    let rng_seed = RngSeed::Fixed(1);
    let failure_persistence = None;
    let config = ProptestConfig {
        cases,
        rng_seed,
        failure_persistence,
        max_shrink_iters: 0,
        ..Default::default()
    };
    let run = TestRunner::new(config).run(&strategy, |case| {
        check(case);
        Ok(())
    });
    run.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Callers use the same ids and tokens as each other, and as the gateway. Each call is held until
/// all are open, and then they are answered or cancelled in any order.
#[test]
fn no_answer_progress_or_cancellation_crosses_callers() {
    let w = world();
    w.add_fixture("old", "--allow-read ~/project");
    w.add_fixture("new", "--allow-read ~/project -- --modern");
    let server = Listening::start(&w, "--no-auth");
    let ids = [json!(0), json!(1), json!("1"), json!(7), json!(20), json!("a\"b")];
    let slots = Vec::from_iter((0..3).flat_map(|caller| ids.clone().map(|id| (caller, id))));
    let call =
        (select(&["old__echo", "new__echo"]), select(ids.to_vec()), any::<bool>(), any::<u8>());
    let plan = (subsequence(slots, 2..=12).prop_shuffle(), prop::collection::vec(call, 12));

    for_all(40, plan, |(slots, calls)| {
        let sessions = [(); 3].map(|()| server.session("", json!({})));
        let folder = tempfile::tempdir_in(w.path("~/project")).unwrap();
        let mut open = Vec::new();
        for (index, ((caller, id), (tool, token, is_cancelled, turn))) in
            slots.into_iter().zip(calls).enumerate()
        {
            let gate = folder.path().join(index.to_string());
            let arguments = json!({ "until": gate });
            let mut connection = server.connect(&sessions[caller]);
            let params = json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": token } });
            connection.post(&request(id.clone(), "tools/call", params));
            let progress = connection.message()["params"].take();
            let own = arguments.to_string();
            assert_eq!((&progress["progressToken"], &progress["message"]), (&token, &json!(own)));
            open.push((turn, caller, id, is_cancelled, gate, own, connection));
        }
        open.sort_by_key(|call| call.0);
        for (_, caller, id, is_cancelled, gate, own, mut connection) in open {
            if is_cancelled {
                let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } });
                assert_eq!(server.connect(&sessions[caller]).post(&cancel), 202);
            }
            std::fs::write(gate, "").unwrap();
            let answer = connection.next_body().map(|body| serde_json::from_slice(&body).unwrap());
            let seen = answer.map(|answer: Value| (answer["id"].clone(), text(&answer).to_owned()));
            assert_eq!(seen, (!is_cancelled).then_some((id, own)));
        }
    });
}

#[test]
fn a_narrowing_key_never_widens_a_grant_short_of_naming_a_guarded_path() {
    const FILES: [&str; 6] =
        ["~/a/f", "~/a/.b/f", "~/c/f", "~/.ssh/f", "~/dots/aws/f", "~/.config/stockade/f"];
    /// The paths to grant. Beside each is the guarded file, if any, that the grant opens by naming
    /// it.
    const PATHS: [(&str, &str); 10] = [
        ("/", ""),
        ("~/", ""),
        ("~/a", ""),
        ("~/a/.b/f", ""),
        ("~/c/../a", ""),
        ("~/dots", ""),
        ("~/.config", ""),
        ("~/.ssh", "~/.ssh/f"),
        ("~/.aws", "~/dots/aws/f"),
        ("~/dots/aws/f", "~/dots/aws/f"),
    ];
    let w = world();
    let sites = [(); 2].map(|()| Site::plain("127.0.0.1:0"));
    for file in FILES {
        w.write(file, "text");
    }
    w.symlink("~/.aws", "dots/aws");
    let mut acts = Vec::from_iter(
        FILES.iter().flat_map(|file| ["read", "write"].map(|act| (act, w.expand(file)))),
    );
    acts.extend(sites.iter().map(|site| ("tcp", site.address.to_string())));
    let some_paths = || prop::option::of(subsequence(&PATHS, 0..3));
    let hosts = prop::option::of(subsequence(
        vec!["public".to_owned(), sites[0].address.to_string()],
        0..=2,
    ));
    let narrowed_something = std::cell::Cell::new(false);

    for_all(
        60,
        (any::<[bool; 2]>(), some_paths(), some_paths(), hosts),
        |([writes, is_online], read, write, hosts)| {
            let filesystem = if writes { "read_write" } else { "read_only" };
            let network = if is_online { "full" } else { "none" };
            let paths =
                |all: &Vec<(&str, &str)>| json!(Vec::from_iter(all.iter().map(|(path, _)| path)));
            let keys = [
                ("read", read.as_ref().map(paths)),
                ("write", write.as_ref().map(paths)),
                ("hosts", hosts.map(Value::from)),
            ];
            let keys: String = keys
                .iter()
                .filter_map(|(key, value)| Some(format!("{key} = {}\n", value.as_ref()?)))
                .collect();
            let entry = |name: &str, keys: &str| {
                format!(
                    "[[gateway.servers]]\nname = '{name}'\ncommand = 'MOCK'\n[gateway.servers.capabilities]\n\
                 filesystem = '{filesystem}'\nnetwork = '{network}'\n{keys}"
                )
            };
            w.configure(&(entry("wide", "") + &entry("narrow", &keys)));
            let mut client = w.serve("");
            for (act, target) in &acts {
                let [wide, narrow] = ["wide", "narrow"]
                    .map(|addon| !is_error(&client.call(&format!("{addon}__{act}"), arg(target))));
                let names_target = |paths: &Option<Vec<(&str, &str)>>| {
                    paths.iter().flatten().any(|(_, opens)| w.expand(opens) == *target)
                };
                let is_named =
                    (writes && names_target(&write)) || (*act == "read" && names_target(&read));
                assert!(!narrow || wide || is_named, "{act} {target} with\n{keys}");
                if !narrowed_something.get()
                    && wide
                    && !narrow
                    && !is_error(&client.call("narrow__pid", arg("")))
                {
                    narrowed_something.set(true);
                }
            }
        },
    );
    assert!(narrowed_something.get());
}
