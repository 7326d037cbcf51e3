//! The official SDKs' clients put Stockade's question to their users, in both eras.

use stockade_testkit::User;

use super::kit::{Kit, Python};

pub(super) fn official_clients(kit: &Kit) {
    let w = kit.world(User::Current, Python::Pip);
    w.run(&format!("addon add npm:{} --name e -y", Kit::EVERYTHING)).ok();
    w.run("config set tools.ask echo").ok();
    for era in ["legacy", "modern"] {
        for mut client in [kit.node(&w, "asking.mjs"), kit.python_script(&w, "asking.py")] {
            client.arg(era).arg(w.path("bin/stockade")).arg("serve");
            let report = w.finish(era, &mut client).ok().json();
            // The answers are no, yes, and yes for the session. So the fourth call asks nothing.
            assert_eq!(report["asked"].as_array().unwrap().len(), 3, "{report}");
            assert!(report["asked"][0].as_str().unwrap().contains(r#"{"message": "a"}"#));
            let results = report["results"].as_array().unwrap();
            assert!(results[0].as_str().unwrap().contains("the user denied it"), "{report}");
            assert_eq!(results[1..], ["Echo: b", "Echo: c", "Echo: d"]);
        }
    }
}
