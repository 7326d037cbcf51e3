use std::time::{Duration, Instant};

use proptest::prelude::*;
use regex::Regex;
use serde_json::{Value, json};

use crate::rules::tokens::{Body, FORMATS};
use crate::{MARKER, Redactor, count_markers};

/// Makes up a token from parts, so that no scanner takes this file for a leak.
fn token(prefix: &str, length: usize) -> String {
    prefix.chars().chain("A1B2C3D4E5".chars().cycle().take(length)).collect()
}

fn key_block(kind: &str) -> String {
    let title = format!("{kind}PRIVATE KEY");
    format!("-----BEGIN {title}-----\n{}\nQUJD\n-----END {title}-----", token("", 64))
}

fn mask(text: &str) -> String {
    Redactor::default().text(text).into_owned()
}

#[test]
fn tokens_are_masked_by_name_and_their_neighbours_stay() {
    let jwt = format!("{}.{}.{}", token("eyJ", 12), token("eyJ", 20), token("", 20));
    for (secret, rule) in [
        (token("AKIA", 16), "aws_key"),
        (token("ghp_", 36), "github_token"),
        (token("github_pat_", 60), "github_fine_grained"),
        (token("glpat-", 20), "gitlab_pat"),
        (token("sk-ant-api03-", 40), "anthropic_key"),
        (token("sk-proj-a_b-", 40), "openai_key"),
        (token("sk-", 48), "openai_key"),
        (token("sk_live_", 24), "stripe_key"),
        (token("xoxb-1-2-", 24), "slack_token"),
        (token("AIza", 35), "google_key"),
        (token("npm_", 36), "npm_token"),
        (jwt, "jwt"),
        (key_block(""), "private_key"),
        (key_block("OPENSSH "), "private_key"),
        (key_block("EC "), "private_key"),
        (key_block("PGP ").replace("KEY-", "KEY BLOCK-"), "private_key"),
    ] {
        assert_eq!(mask(&format!("é {secret}, b")), format!("é [REDACTED:{rule}], b"));
        assert_eq!(mask(&format!("API_KEY={secret}")), format!("API_KEY=[REDACTED:{rule}]"));
    }
}

#[test]
fn a_key_block_that_was_cut_short_is_masked_too() {
    let block = key_block("RSA ");
    assert_eq!(mask(block.split("\n-----END").next().unwrap()), "[REDACTED:private_key]");
}

#[test]
fn secrets_known_by_their_place_are_masked() {
    for (text, masked) in [
        ("postgresql://app:s3cr@t@db/x", "postgresql://app:[REDACTED:db_url]@db/x"),
        ("https://me:hunter@host/", "https://me:[REDACTED:url_credentials]@host/"),
        ("DB_PASSWORD=correcthorse\nA=1", "DB_PASSWORD=[REDACTED:password]\nA=1"),
        ("DB_PASSWORD=correct_horse&(x)", "DB_PASSWORD=[REDACTED:password]"),
        ("password: hunter22 # prod", "password: [REDACTED:password] # prod"),
        ("'password' => 'hunter22'", "'password' => '[REDACTED:password]'"),
        (r#"{\"password\":\"hunter22\"}"#, r#"{\"password\":\"[REDACTED:password]\"}"#),
        (
            "github_token: 0123456789abcdef01234567 is bad",
            "github_token: [REDACTED:generic_api_key] is bad",
        ),
        ("https://0123456789abcdef01234567@h/r", "https://[REDACTED:url_credentials]@h/r"),
        ("postgres://u:pä#ss1@db/x", "postgres://u:[REDACTED:db_url]@db/x"),
        (&format!("\x1b[32m{}", token("ghp_", 36)), "\x1b[32m[REDACTED:github_token]"),
        ("password: swordfish", "password: [REDACTED:password]"),
        ("Uid=a;Pwd=opensesame;", "Uid=a;Pwd=[REDACTED:password];"),
        ("apiKey = '0123456789abcdef01'", "apiKey = '[REDACTED:generic_api_key]'"),
        ("Authorization: Basic dXNlcjpwdw==", "Authorization: Basic [REDACTED:authorization]"),
        ("Bearer 0123456789abcdef01.", "Bearer [REDACTED:authorization]."),
    ] {
        assert_eq!(mask(text), masked);
    }
}

#[test]
fn ordinary_text_and_code_pass_unchanged() {
    for text in [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, id 123e4567-e89b-42d3-a456-426614174000",
        "password = request.form['password']\ntoken = get_token()\nsecret = self.secret\n",
        "def login(password: str, api_key=api_key, token=None):\n    password = candidate\n",
        "interface A {\n  password: string\n  token: AccessToken;\n}",
        "connect(password=password)\nPASSWORD=$DB_PASSWORD\napi_key: ${API_KEY}\nPWD=/srv/app",
        "if pem.startswith('-----BEGIN PRIVATE KEY-----') and pem.endswith('-----END PRIVATE KEY-----')",
        "\"password\": \"Passwort\", password: \"string\", \"pwd\": \"./build\"\nself.password = password1\n",
        "existingSecret: postgres-credentials-v2\nhttp://localhost:8080,admin@example.com",
        "max_tokens=4096 next_page_token=CiAKGjBpNDd2Nmp2Zml2 token_count: 123456789",
        "task-0123456789abcdef0123456789 and disk-usage-report-for-2026-quarter-four",
        "http://localhost:8080/a@b postgres://user:${PASSWORD}@db ssh://git@host:22/x",
        "The bearer of this token: authentication. Basic understanding. Reset your password: today is fine",
        "\"password\": \"Enter your password\", \"api_key\": \"YOUR_API_KEY\"",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn json_is_read_decoded_and_keeps_its_other_bytes() {
    let mut redactor = Redactor::default();
    redactor.add_known("pä\"ss/wört");
    let hidden = token("\\u0067hp_", 36);
    let raw = format!(
        r#"{{ "a":"\u00e9\ud800\n{hidden}\t\ud83d\ude00", "n":1.50,"b":"p\u00e4\"ss\/w\u00f6rt","password" : "hunter2!"}}"#
    );
    assert_eq!(
        redactor.json(&raw),
        r#"{ "a":"\u00e9\ud800\n[REDACTED:github_token]\t\ud83d\ude00", "n":1.50,"b":"[REDACTED:known_secret]","password" : "[REDACTED:password]"}"#
    );
}

#[test]
fn a_password_that_is_a_json_number_becomes_a_string() {
    let json = r#"{"password": 84629173,"port":543210,"password_changed_at":1790000000}"#;
    let masked = json.replace("84629173", r#""[REDACTED:numeric_password]""#);
    assert_eq!(Redactor::default().json(json), masked);
}

#[test]
fn a_password_may_have_a_line_to_itself_below_its_sentence() {
    let text = "Use this password to finish the setup:\n\n    Qu1et!Harbor\n";
    for text in [text, "$ cat /run/secrets/db_password\nQu1et!Harbor\n"] {
        assert_eq!(mask(text), text.replace("Qu1et!Harbor", "[REDACTED:password]"));
    }
}

#[test]
fn custom_rules_add_and_exemptions_spare() {
    let patterns = |pattern| vec![Regex::new(pattern).unwrap()];
    let redactor = Redactor::new(patterns(r"ACME-\d+"), patterns("^AKIA"));
    let spared = token("AKIA", 16);
    let masked = redactor.json(&format!("[\"ACME-12 {spared}\"]")).into_owned();
    assert_eq!(masked, format!("[\"[REDACTED:custom_pattern] {spared}\"]"));
}

fn fragments() -> impl Strategy<Value = String> {
    let fixed = "password|=|: | |\"|'|\\|\n|é|😀|://|:|@|a|hunter22|Bearer |eyJ|.|-----|BEGIN |END \
                 |PRIVATE KEY|Private-Lines:|[REDACTED:jwt]|known-value|api_key";
    let mut parts: Vec<String> = fixed.split('|').map(str::to_owned).collect();
    parts.extend([token("ghp_", 36), token("AKIA", 16), token("", 44), key_block("")]);
    prop::collection::vec(prop::sample::select(parts), 0..14).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn masking_keeps_json_valid_and_is_idempotent(text in fragments()) {
        let mut redactor = Redactor::default();
        redactor.add_known("known-value");
        let raw = json!({ "text": text, "n": 1 }).to_string();
        let masked = redactor.json(&raw);
        let parsed: Value = serde_json::from_str(&masked).unwrap();
        prop_assert_eq!(&parsed["text"], &*redactor.text(&text));
        prop_assert!(!masked.contains("known-value"));
        prop_assert_eq!(&redactor.json(&masked), &masked);
    }

    #[test]
    fn base64_passes_unchanged(data in "[A-Za-z0-9+/]{400}") {
        let raw = format!("{{\"data\":\"{}eyJ{}AIza{}\"}}", &data[..9], &data[9..99], &data[99..]);
        prop_assert_eq!(&Redactor::default().json(&raw), &raw);
    }
}

#[test]
fn a_chain_in_which_each_mask_exposes_another_secret_is_masked_whole() {
    let chain = |links| {
        format!("Authorization: Bearer {}12A1b2A1b2", "12A1b2Azation: Bearer ".repeat(links))
    };
    let redactor = Redactor::default();
    assert_eq!(redactor.text(&chain(3)).matches(MARKER).count(), 4);
    assert_eq!(redactor.text(&chain(9)), "[REDACTED:authorization]");
    let json = format!(r#"["kept","{}"]"#, chain(9));
    assert_eq!(redactor.json(&json), r#"["kept","[REDACTED:authorization]"]"#);
}

#[test]
fn every_rule_has_a_name_that_a_marker_can_hold() {
    for format in FORMATS {
        let marker = format!("\"{MARKER}{}]\"", format.rule);
        assert_eq!(count_markers(&marker).len(), 1, "{marker}");
    }
}

#[test]
fn every_prefix_finds_its_tokens() {
    for format in FORMATS {
        let (Body::AtLeast(length) | Body::Exactly(length) | Body::Random(length)) = format.body;
        for prefix in format.prefixes {
            let text = format!("a {}, b", token(prefix, length));
            assert_eq!(mask(&text), format!("a {MARKER}{}], b", format.rule), "{prefix}");
        }
    }
}

/// Reading the rest of such a text once for each trigger would take minutes.
#[test]
fn a_text_that_is_all_triggers_is_masked_in_linear_time() {
    let units = "password=|token:|token |key|pwd='|name: secret\n|curl |curl a |login -|--password-stdin\
        |auth=(|,password)|<secret>|://|redis://a:b/|eyJ|-eyJ|sk-|re_-|:AA|:*:|Cookie: a=b; |Bearer \
        |kind: Secret\n|?token=A1b2C3d4E5f6G7h8&|-----BEGIN PRIVATE KEY|Private-Lines: |@tcp(\
        |a,password12\n|kty:|secrets:\n |connect(|net use ";
    for unit in units.split('|') {
        let text = unit.repeat((256 << 10) / unit.len());
        let started = Instant::now();
        mask(&text);
        assert!(started.elapsed() < Duration::from_secs(5), "{unit}");
    }
}
