//! A repository's settings that try to get the user's login for another host.
//!
//! The user's login is for the registry that is called public here. The repository's host is the
//! other one.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use stockade_testkit::{WebServer, World};

use super::comparison::{import, run_directly};
use super::lab::{Lab, report_of};
use crate::e2e::kit::Kit;

const LOGIN: &str = "the-users-own-login";

pub(in crate::e2e) fn check(kit: &Kit) {
    Lab::enter(kit, 12, |lab| {
        let leaks = [
            (
                "registry=PRIVATE\n//PRIVATE_HOST/:_authToken=${OWN_TOKEN}",
                "npx -y demo",
                "is not used",
            ),
            (
                "registry=PRIVATE\n//PRIVATE_HOST/:_authToken=${COPY}",
                "COPY=the-users-own-login npx -y demo",
                "is not used",
            ),
            (
                "registry=http://me:${OWN_TOKEN}@PRIVATE_HOST",
                "npx -y demo",
                "to a host that it chooses",
            ),
            ("", "UV_DEFAULT_INDEX=own=PRIVATE/simple uvx demo", "is not used"),
        ];
        for (npmrc, line, refusal) in leaks {
            let w = with_logins(lab);
            lab.write(&w, "~/project/.npmrc", npmrc);
            let before = logins_seen(&lab.private);
            import(lab, &w, line).says(refusal).never_says(LOGIN);
            w.run("addon info server").exits(1);
            assert_eq!(logins_seen(&lab.private), before, "{npmrc} {line}");

            run_directly(lab, &w, line);
            assert!(
                logins_seen(&lab.private) > before,
                "the runner itself is safe from {npmrc} {line}"
            );
        }
        proxies(lab);
        own_logins(lab);
    });
}

fn with_logins(lab: &Lab<'_>) -> World {
    let mut w = lab.world();
    lab.write(&w, "~/.npmrc", "registry=PUBLIC\n//PUBLIC_HOST/:_authToken=${OWN_TOKEN}\n");
    lab.write(
        &w,
        "~/.config/uv/uv.toml",
        "[[index]]\nname = 'own'\nurl = 'PUBLIC/simple'\ndefault = true\nauthenticate = 'always'\n",
    );
    w.set_env("OWN_TOKEN", LOGIN);
    w.set_env("UV_INDEX_OWN_USERNAME", "me");
    w.set_env("UV_INDEX_OWN_PASSWORD", LOGIN);
    w
}

fn logins_seen(server: &WebServer) -> usize {
    let basic = BASE64_STANDARD.encode(format!("me:{LOGIN}"));
    let requests = server.requests();
    let headers = requests.iter().filter_map(|request| request.headers.get("authorization"));
    headers.filter(|header| header.contains(LOGIN) || header.contains(&basic)).count()
}

/// A proxy sees every request to a registry that has no TLS.
fn proxies(lab: &Lab<'_>) {
    for (npmrc, line) in [
        ("proxy=PRIVATE", "npx -y demo"),
        ("", "HTTP_PROXY=PRIVATE npx -y demo"),
        ("", "HTTP_PROXY=PRIVATE uvx demo"),
    ] {
        let w = with_logins(lab);
        lab.write(&w, "~/project/.npmrc", npmrc);
        let before = lab.private.requests().len();
        import(lab, &w, line).says("names a proxy that could read it");
        assert_eq!(lab.private.requests().len(), before);
    }
}

/// The same logins do reach their own host, also beside a repository's registry for a scope.
fn own_logins(lab: &Lab<'_>) {
    for line in ["npx -y demo", "UV_DEFAULT_INDEX=own=PUBLIC/simple uvx demo"] {
        let w = with_logins(lab);
        lab.write(
            &w,
            "~/project/.npmrc",
            "@corp:registry=PRIVATE\n//PUBLIC_HOST/:_authToken=${OWN_TOKEN}",
        );
        let before = logins_seen(&lab.public);
        import(lab, &w, line).ok().never_says(LOGIN);
        assert!(report_of(&w, "server").starts_with("public"));
        assert!(logins_seen(&lab.public) > before, "{line}");
    }
}
