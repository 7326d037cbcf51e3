use super::{Circumstances, FlowMode, Label, is_local_address, labels_by_annotations};
use crate::config::Config;
use crate::org::OrgPolicy;
use crate::rules::Rules;
use crate::server::ServerEntry;

const USUAL: Circumstances = Circumstances { can_confine: true, has_login: false };
const ALL: &str = "private, untrusted, outward";
const WEB: &str = "untrusted, outward";
const CLOSED: &str = "capabilities.read = []";
const ANY_HOST: &str = "capabilities = { read = [], network = 'full' }";

fn rules_with(lines: &str) -> Rules {
    let command = if lines.contains("url =") { "transport = 'http'" } else { "command = '/m'" };
    let text = format!("[[gateway.servers]]\nname = 'm'\n{command}\n{lines}");
    Rules { config: Config::parse(text.as_bytes()).unwrap(), ..Rules::default() }
}

fn entry(rules: &Rules) -> &ServerEntry {
    rules.config.gateway.entries[0].server.as_ref().unwrap()
}

fn labels_under(rules: &Rules, circumstances: Circumstances) -> String {
    rules.addon_labels(entry(rules), circumstances).to_set().to_string()
}

fn labels(lines: &str) -> String {
    labels_under(&rules_with(lines), USUAL)
}

#[test]
fn an_interpreters_script_is_the_addons_own_code_but_its_folder_is_not() {
    for (program, args, read, expected) in [
        ("/usr/bin/python3.12", "'/a/s.py'", "/a/s.py", "none"),
        ("node", "'/a/s.mjs', '--stdio'", "/a/s.mjs", "none"),
        ("python3", "'/a/s.py'", "/a", "private"),
        ("node", "'/a'", "/a", "private"),
        ("python3", "'/a/s.py', '/a/mine.py'", "/a/mine.py", "private"),
        ("/opt/linter", "'/a/mine.py'", "/a/mine.py", "private"),
    ] {
        let entry =
            format!("command = '{program}'\nargs = [{args}]\ncapabilities.read = ['{read}']");
        let text = format!("[[gateway.servers]]\nname = 'm'\n{entry}");
        let rules = Rules { config: Config::parse(text.as_bytes()).unwrap(), ..Rules::default() };
        assert_eq!(labels_under(&rules, USUAL), expected, "{entry}");
    }
}

#[test]
fn labels_follow_the_grants() {
    for (keys, expected) in [
        ("read = []", "none"),
        ("", "private"),
        ("read = ['{workspace}']", "private"),
        ("write = ['~/notes'], filesystem = 'read_write'", "private"),
        ("read = ['/usr/share/dict', '{data}/cache', '/m']", "none"),
        ("read = ['/usr/local/var/db']", "private"),
        ("read = ['/library']", "private"),
        ("read = [], sockets = ['/run/postgresql/.s.PGSQL.5432']", "private"),
        ("read = [], sockets = ['/var/run/docker.sock']", ALL),
        ("read = [], listen = [9009], env = ['TZ', 'PWD', 'USER']", "none"),
        ("read = [], env = ['GITHUB_TOKEN']", "private"),
        ("read = [], env = ['DATABASE_URL']", "private"),
        ("read = [], network = 'full'", WEB),
        ("read = [], network = 'full', hosts = []", "none"),
        ("read = [], network = 'full', hosts = ['public']", WEB),
        ("read = [], network = 'full', hosts = ['api.example.org', '93.184.215.14']", "none"),
        ("read = [], network = 'full', hosts = ['*.example.org']", "outward"),
        ("read = [], network = 'full', hosts = ['*.corp.internal']", "private"),
        ("read = [], network = 'full', hosts = ['localhost:5432']", "private"),
        ("read = [], network = 'full', hosts = ['public', '10.0.0.5:80']", ALL),
    ] {
        assert_eq!(labels(&format!("capabilities = {{ {keys} }}")), expected, "{keys}");
    }
    assert_eq!(labels("code = ['/srv/m']\ncapabilities.read = ['/srv/m/lib']"), "none");
    assert_eq!(labels(&format!("args = ['redis://localhost']\n{ANY_HOST}")), ALL);
    assert_eq!(labels(&format!("env.DB_HOST = '127.0.0.1'\n{ANY_HOST}")), ALL);
    assert_eq!(labels(&format!("args = ['https://example.org']\n{ANY_HOST}")), WEB);
}

#[test]
fn what_runs_unconfined_has_every_label() {
    assert_eq!(labels(""), ALL);
    assert_eq!(labels("[addons]\nsandbox = 'strict'"), "private");
    let no_sandbox = Circumstances { can_confine: false, ..USUAL };
    assert_eq!(labels_under(&rules_with(CLOSED), no_sandbox), ALL);
}

#[test]
fn a_credential_makes_private_and_its_reason_never_shows_it() {
    let remote = "url = 'https://mcp.example.org/mcp'";
    for lines in [
        format!("{CLOSED}\nsecrets = ['KEY']"),
        format!("{CLOSED}\nenv.API_KEY = 'hunter2hunter2'"),
        format!("{CLOSED}\nargs = ['--token', 'hunter2hunter2']"),
        format!("{CLOSED}\nargs = ['postgres://app:hunter2hunter2@db.example.org/app']"),
        format!("{CLOSED}\nenv_file = '~/.env'"),
        format!("{remote}\nheaders.Authorization = 'Bearer hunter2hunter2'"),
        "url = 'https://mcp.example.org/mcp?api_key=hunter2hunter2'".to_owned(),
        "url = 'http://127.0.0.1:8080/mcp'".to_owned(),
    ] {
        let rules = rules_with(&lines);
        let labels = rules.addon_labels(entry(&rules), USUAL);
        assert_eq!(labels.to_set().to_string(), "private", "{lines}");
        assert!(!labels.reason(Label::Private).unwrap().contains("hunter2"));
    }
    assert_eq!(labels(&format!("{CLOSED}\nenv = {{ USE_AUTH = 'false', LOG = 'info' }}")), "none");
    assert_eq!(labels(&format!("{remote}\nheaders.X-Team = 'a'")), "none");
    let logged_in = Circumstances { has_login: true, ..USUAL };
    assert_eq!(labels_under(&rules_with(remote), logged_in), "private");
}

#[test]
fn an_entry_adds_and_removes_in_each_spelling() {
    for (written, expected) in [
        ("[]", WEB),
        ("'private'", ALL),
        ("['private']", ALL),
        ("{ private = true, outward = false }", "private, untrusted"),
        ("{ add = ['private'], remove = ['untrusted'] }", "private, outward"),
        ("{ a = ['private'] }", WEB),
    ] {
        assert_eq!(labels(&format!("{ANY_HOST}\nlabels = {written}")), expected, "{written}");
    }
    for written in [
        "{ 'post_*' = ['outward'] }",
        "{ 'post_*' = 'outward' }",
        "{ 'post_*' = { outward = true } }",
        "{ tools = { 'post_*|send' = ['outward'] } }",
        "{ outward = ['post_*'] }",
    ] {
        let rules = rules_with(&format!("labels = {written}"));
        let of = |tool| entry(&rules).labels.for_tool(&[tool], Label::Outward);
        assert_eq!((of("post_note"), of("get")), (Some(true), None), "{written}");
    }
}

#[test]
fn a_name_counts_before_a_glob_and_a_glob_before_the_addon() {
    let rules = rules_with(
        "[gateway.servers.labels]\nprivate = true\nget_key = ['private']\n\
         'get_*' = { private = false }\n'*_mail' = ['private']",
    );
    let of = |tool| entry(&rules).labels.for_tool(&[tool], Label::Private).unwrap();
    assert_eq!(["other", "get_time", "get_key", "get_mail"].map(of), [true, false, true, true]);
}

#[test]
fn a_mistake_has_its_line_and_its_key() {
    for (line, key, message) in [
        ("privat = true", "labels.privat", "is not one of"),
        ("private = 'no'", "labels.private", "true or false"),
        ("get = ['secret']", "labels.get", "is not one of"),
        ("get = { outwards = true }", "labels.get.outwards", "is not one of"),
        ("'get_.*' = ['private']", "labels.get_.*", "not a glob"),
        ("outward = ['']", "labels.outward", "a glob is empty"),
        ("tools = ['get']", "labels.tools", "expected a table"),
        ("get = 3", "labels.get", "a list of labels"),
    ] {
        let rules = rules_with(&format!("[gateway.servers.labels]\n{line}"));
        let problem = rules.config.gateway.entries[0].server.clone().unwrap_err();
        assert_eq!(problem.line, Some(5), "{problem}");
        assert_eq!(problem.key, Some(format!("gateway.servers[0].{key}")));
        assert!(problem.message.contains(message), "{problem}");
    }
}

#[test]
fn labels_are_in_no_stored_hash() {
    let (plain, labelled) = (rules_with(""), rules_with("labels = ['private']"));
    assert_eq!(entry(&plain).content_hash(), entry(&labelled).content_hash());
    assert_eq!(entry(&plain).fingerprint(), entry(&labelled).fingerprint());
}

#[test]
fn a_required_mode_holds_and_no_label_is_removed_under_it() {
    let lines = "labels = { outward = false, private = true }\n[flow]\nmode = 'ask'";
    for (floor, mode, expected) in [
        ("", FlowMode::Ask, "private, untrusted"),
        ("flow.mode = 'warn'", FlowMode::Ask, ALL),
        ("flow.mode = 'block'", FlowMode::Block, ALL),
    ] {
        let mut rules = rules_with(&format!("{ANY_HOST}\n{lines}"));
        rules.org_policies.push(OrgPolicy::parse("acme", floor.as_bytes()).unwrap());
        assert_eq!((rules.flow_mode(), labels_under(&rules, USUAL).as_str()), (mode, expected));
    }
}

#[test]
fn only_a_written_open_world_hint_adds_labels() {
    let reads = r#""openWorldHint":true,"readOnlyHint":true"#;
    for (annotations, argument, expected) in [
        ("", "url", "none"),
        (r#""openWorldHint":false"#, "url", "none"),
        (r#""openWorldHint":"true""#, "url", "none"),
        (r#""openWorldHint": true"#, "text", WEB),
        (reads, "query", "untrusted"),
        (reads, "pageUrl", WEB),
    ] {
        let schema = format!(r#""inputSchema":{{"properties":{{"{argument}":{{}}}}}}"#);
        let definition = format!(r#"{{{schema},"annotations":{{{annotations}}}}}"#);
        assert_eq!(labels_by_annotations(&definition).to_string(), expected, "{definition}");
    }
}

#[test]
fn a_local_address_is_known_in_each_spelling() {
    for local in [
        "http://localhost:3000/a",
        " HTTP://127.1",
        "http://2130706433/",
        "http://[::1]",
        "https://wiki.corp.internal",
        "http://router/",
        "localhost:3000/a",
        "192.168.1.1",
    ] {
        assert!(is_local_address(local, true), "{local}");
    }
    for other in ["https://example.org/localhost", "http://localhost@example.org", "/a.local", "a"]
    {
        assert!(!is_local_address(other, true), "{other}");
    }
    assert!(!is_local_address("192.168.1.1", false));
}
