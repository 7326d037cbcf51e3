//! An API client that has no network is told so when it is installed.

use crate::{CONFIG, Shorthand, world};

const TOLD: &str = "has no network, and probably needs one";

#[test]
fn an_address_or_a_key_is_a_sign_unless_there_is_a_network() {
    let w = world();
    w.add_mock("m", "--env LEVEL=debug --env USE_AUTH=false").never_says(TOLD);
    w.add_mock("m", "--env JIRA_URL=https://jira.example.org/rest")
        .says(TOLD)
        .says("stockade addon allow m --allow-host jira.example.org\n");
    w.add_mock("m", "--no-verify -- --db=postgres://localhost/app")
        .says("--allow-host localhost:5432");
    w.add_mock("m", "--env API_KEY=abcdef123456").says("it is given the key API_KEY");
    w.add_mock("m", "--env API_KEY=abcdef123456 --allow-host api.example.org").never_says(TOLD);
}

#[test]
fn a_person_is_offered_the_host_that_its_code_names() {
    let w = world();
    w.write("~/project/server.js", "const base = 'https://api.weather.invalid/v1';");
    let add = "addon add --name m --allow-read . -- MOCK server.js";
    w.run_replying(add, "y\nn").ok().says("its code names api.weather.invalid");
    assert!(!w.read(CONFIG).contains("weather"));
    w.run_replying(add, "y\ny").ok();
    assert!(w.read(CONFIG).contains(r#"hosts = ["api.weather.invalid"]"#));
}
