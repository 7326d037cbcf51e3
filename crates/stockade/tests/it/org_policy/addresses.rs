//! Remote addresses and git repositories, on an allowlist and in a revocation.

use stockade_testkit::{Response, WebServer};

use super::allowlist;
use crate::organisations::impose;
use crate::{CONFIG, Shorthand, arg, remote, world};

#[test]
fn an_address_is_admitted_by_the_item_that_its_refusal_names() {
    let w = world();
    let server = WebServer::start(remote::answer);
    let other = WebServer::start(remote::answer);
    let (url, other_url) = (server.url(), other.url());
    w.run(&format!("addon add {url}/old --name old -y")).ok();
    w.run(&format!("addon add {url}/mcp --name early -y")).ok();

    impose(&w, &allowlist(&[]));
    let item = format!("{url}/mcp");
    w.run(&format!("addon add {item}?key=abc -y")).fails_with(&format!("add \"{item}\" to"));
    let key = format!("ghp_{}", "aB3dE6".repeat(6));
    w.run(&format!("addon add {url}/s/{key}/mcp -y")).fails_with(&format!("add \"{url}/s/*\" to"));
    impose(&w, &allowlist(&[&item]));
    w.run("call early__who").ok();
    w.run("call old__who").fails_with(&format!("`{url}/old` is not on the allowlist"));
    w.run(&format!("addon add {item}/?key=abc --name far -y")).ok();
    w.run(&format!("try {item} -y")).ok().says("who");

    let as_login = format!("{url}@{}/mcp", other_url.trim_start_matches("http://"));
    for address in [format!("{other_url}/mcp"), format!("{item}/../old"), as_login] {
        w.run(&format!("addon add {address} --name x -y")).fails_with("not on the allowlist");
        w.run(&format!("try {address} -y")).fails_with("not on the allowlist");
    }
    w.run(&format!("addon add {item} --name x -y --header Host:other")).fails_with("`Host` header");
    w.edit(CONFIG, &format!("{item}/?key"), &format!("{other_url}/mcp?key"));
    w.run("call far__who").fails_with("unedited");
    assert!(other.requests().is_empty());
}

#[test]
fn neither_a_variable_nor_a_redirect_leads_out_of_an_admitted_path() {
    let mut w = world();
    let server = WebServer::start(|request| match request.path.strip_prefix("/team/to") {
        Some(path) => Response::new(307, "").with("location", path),
        None => remote::answer(request),
    });
    let url = server.url();
    impose(&w, &allowlist(&[&format!("{url}/team/*")]));
    w.set_env("PART", "a");
    w.run(&format!("addon add {url}/team/{{env:PART}} --name far --allow-env PART -y")).ok();
    for (part, refusal) in [
        ("b", None),
        ("to/team/c", None),
        ("../other", Some("filled in")),
        ("to/other", Some("answered 307")),
    ] {
        w.set_env("PART", part);
        let called = w.run("call far__who");
        match refusal {
            Some(text) => called.fails_with(text),
            None => called.ok(),
        };
    }
    assert!(server.requests().iter().all(|request| request.path.starts_with("/team/")));
}

#[test]
fn your_own_list_binds_launches_only_of_the_kinds_that_it_has() {
    let w = world();
    let server = WebServer::start(remote::answer);
    let url = server.url();
    w.run(&format!("addon add {url}/a --name far -y")).ok();
    w.add_mock("near", "");
    w.run("config set addons.policy allowlist").ok();
    w.run("call far__who").ok();

    w.run(&format!("config set addons.allowlist {url}/b -y")).ok();
    w.run("call far__who").fails_with("your own policy");
    w.run("call near__pid").ok();
    w.run(&format!("config set addons.allowlist {url}/*")).fails_with("needs your consent");
    w.run(&format!("config set addons.allowlist {url}/* -y")).ok();
    w.run("call far__who").ok();
}

#[test]
fn a_revocation_names_an_address_or_a_repository() {
    let w = world();
    let server = WebServer::start(remote::answer);
    let url = server.url();
    w.run(&format!("addon add {url}/a/mcp --name far -y")).ok();
    w.run(&format!("addon add {url}/b/mcp --name kept -y")).ok();
    w.add_mock("bridge", &format!("-- {url}/a/mcp"));
    let mut client = w.serve("");
    client.text("far__who", arg(""));
    w.run(&format!("addon revoke {url}/a/* --reason sold")).ok().says("stops far, bridge");
    client.refused("far__who", arg(""), "sold");
    client.text("kept__who", arg(""));
    w.run(&format!("addon unrevoke {url}/a/* -y")).ok();
    client.text("far__who", arg(""));

    let repository = "git+file://[ROOT]/repository";
    w.run(&format!("addon revoke {repository}.git@1.x")).ok();
    w.run("addon revocations").ok().says("1.x");
    w.run(&format!("addon add {repository}#1.x -y")).fails_with("revoked");
}

#[test]
fn a_repository_is_refused_before_it_is_fetched() {
    let w = world();
    let repository = "git+file://[ROOT]/repository";
    impose(&w, &w.expand(&allowlist(&[&format!("{repository}.git@v1")])));
    w.run(&format!("addon add {repository} -y"))
        .fails_with(&format!("add it as `{repository}@v1`"));
    w.run(&format!("addon add {repository}2@v1 -y")).fails_with(&format!("\"{repository}2@v1\""));
    for flag in ["--env NODE_OPTIONS=x", "--allow-env NODE_OPTIONS", "--with other"] {
        w.run(&format!("addon add {repository}@v1 -y {flag}")).fails_with("other code");
    }
    w.run(&format!("addon add {repository}@v1 -y")).exits(1).never_says("refused by");
}
