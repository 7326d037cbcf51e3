//! Decides whether a literal value is the secret that its name announces.

use crate::names::{SecretKind, has_secret_word, is_variable, kind_of_secret};
use crate::rules::handed_back::LOGIN_QUALIFIERS;
use crate::rules::names::LOGIN_WORDS;
use crate::rules::values::{DESCRIPTIVE_WORDS, FILE_ENDINGS, SENTENCE_WORDS, VALIDATION_RULES};
use crate::tokens::rule_of_token;
use crate::values::{
    has_digit, has_own_digits, is_made_of_words, is_made_up_phrase, is_placeholder, looks_random,
};
use crate::words::{self, ends_with_any_case, holds_any, is_in};

pub(crate) const PASSWORD_RULE: &str = "password";
pub(crate) const KEY_RULE: &str = "generic_api_key";

pub(crate) const MIN_VALUE_BYTES: usize = 6;
const MIN_DOUBTED_PASSWORD_BYTES: usize = 7;
const MAX_PASSWORD_BYTES: usize = 256;
const MIN_SIGNING_KEY_BYTES: usize = 8;
const MIN_KEY_BYTES: usize = 12;
const MIN_DOUBTED_KEY_BYTES: usize = 20;
const MAX_NUMBER_BYTES: usize = 20;
/// A longer value with slashes may be base64.
const MAX_PLAIN_PATH_BYTES: usize = 20;

/// Returns the rule that masks `value`, given that the value is a literal assigned to `name`.
pub(crate) fn rule_for(name: &str, value: &str) -> Option<&'static str> {
    if value.len() < MIN_VALUE_BYTES {
        return None;
    }
    rule_for_kind(kind_of_secret(name)?, name, value)
}

/// The same, for a secret of a known kind. `name` is empty if the secret has none.
pub(crate) fn rule_for_kind(kind: SecretKind, name: &str, value: &str) -> Option<&'static str> {
    if is_wordpress_key(name, value) {
        return Some(KEY_RULE);
    }
    if value.len() < MIN_VALUE_BYTES || value.contains("://") || value.contains('\n') {
        return None;
    }
    let (is_secret, rule) = match kind {
        SecretKind::SetPassword => (could_be_password(value), PASSWORD_RULE),
        SecretKind::Password => (is_password(value), PASSWORD_RULE),
        SecretKind::MaybePassword => (is_unmistakable_password(value), PASSWORD_RULE),
        SecretKind::SigningKey => (is_signing_key(name, value), KEY_RULE),
        SecretKind::Key => (is_key(name, value), KEY_RULE),
        SecretKind::MaybeKey => (is_unmistakable_key(name, value), KEY_RULE),
    };
    if !is_secret
        || is_placeholder(value)
        || is_path(name, value)
        || is_code(value)
        || repeats_name(name, value)
    {
        return None;
    }
    Some(rule_of_token(value).unwrap_or(rule))
}

/// Whether the value only spells the end of its name, as in `KIND_APP_SECRET = "app_secret"`.
fn repeats_name(name: &str, value: &str) -> bool {
    ends_with_any_case(name, value)
}

fn is_password(value: &str) -> bool {
    could_be_password(value) && (value.contains(' ') || !is_label(value))
}

fn could_be_password(value: &str) -> bool {
    if value.contains(char::is_whitespace) {
        return is_passphrase(value);
    }
    let is_version_or_date =
        value.contains(['.', '-', ':']) && !value.contains(char::is_alphabetic);
    let is_too_long = value.len() > MAX_PASSWORD_BYTES && !looks_random(value);
    !is_version_or_date && !is_too_long && !is_validation(value)
}

/// Whether words with spaces between them are a password, and not a sentence about one.
fn is_passphrase(value: &str) -> bool {
    let parts: Vec<_> = value.split(' ').collect();
    let is_plain = |part: &&str| part.len() > 2 && part.bytes().all(|c| c.is_ascii_lowercase());
    let is_mixed = |part: &&str| has_own_digits(part) && part.contains(char::is_alphabetic);
    let is_chosen = parts.len() > 2 && parts.iter().all(is_plain)
        || (2..7).contains(&parts.len()) && parts.iter().any(is_mixed)
        || (3..7).contains(&parts.len()) && parts[2..].iter().any(|part| has_digit(part));
    is_chosen
        && value.is_ascii()
        && !value.contains(['=', '(', ':', ','])
        && !parts.iter().any(|part| part.is_empty() || is_in(SENTENCE_WORDS, part))
}

/// Whether the value is a form's label, its translation, or the name of a field or a message.
fn is_label(value: &str) -> bool {
    if has_own_digits(value) {
        return false;
    }
    let word = value.trim_end_matches([':', '?', '!', '.', '*']);
    let mut letters = word.chars();
    // The label of a password's field is one capitalised word in many languages.
    let is_capitalised = letters.next().is_some_and(char::is_uppercase)
        && (letters.clone().all(char::is_lowercase) || letters.all(char::is_uppercase));
    let is_dotted_name = value.contains('.') && is_made_of_words(value);
    let names_a_field = holds_any(value, &["passw"])
        || words::split(value).any(|word| is_in(DESCRIPTIVE_WORDS, word)) && value.contains('_');
    is_capitalised
        || !value.is_ascii()
        || is_dotted_name
        || names_a_field && !value.contains(['@', '!', '$'])
}

fn is_validation(value: &str) -> bool {
    let is_pattern = value.starts_with('^') && value.ends_with('$')
        || ["(?", "[a-z", "[A-Z", "[0-9", "[^", "\\d", "\\w"]
            .iter()
            .any(|mark| value.contains(mark));
    let first_rule = value.split(['|', ':', ',']).next().unwrap_or(value);
    is_pattern || is_in(VALIDATION_RULES, first_rule)
}

fn is_unmistakable_password(value: &str) -> bool {
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    // `8-character`, `step_2` and `RFC-2898` are terms.
    let has_lone_number =
        value.split(['-', '_', '.', '/', ':', '=']).any(|part| part.parse::<u32>().is_ok());
    let is_term = has_lone_number && (digits < 2 || !value.starts_with(char::is_alphabetic));
    let is_numbered_name =
        digits == 1 && has_secret_word(value) && value.ends_with(char::is_numeric);
    value.len() >= MIN_DOUBTED_PASSWORD_BYTES
        && value.is_ascii()
        && !value.contains([' ', '(', '[', '=', '|'])
        && value.contains(char::is_alphabetic)
        && has_own_digits(value)
        && !is_term
        && !is_numbered_name
        && is_password(value)
}

/// Whether the value is like a password, and unlike the name of a resource or a field.
pub(crate) fn looks_chosen(value: &str) -> bool {
    let has_both_cases = value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
    let stands_out =
        has_both_cases && !value.contains(['.', '/', ':']) || value.contains(['!', '#', '$']);
    stands_out && is_unmistakable_password(value)
}

fn is_signing_key(name: &str, value: &str) -> bool {
    if value.contains(char::is_whitespace) {
        return is_passphrase(value);
    }
    // In small letters, `secretKey` also names an entry of a Kubernetes secret.
    let is_made_up = is_variable(name)
        || has_own_digits(value)
        || is_made_up_phrase(value)
        || value.len() >= MIN_DOUBTED_KEY_BYTES && !value.contains('_');
    let is_dotted_name = value.contains('.') && is_made_of_words(value) && !has_digit(value);
    let is_gpg_id = name == "signingkey";
    value.len() >= MIN_SIGNING_KEY_BYTES
        && value.is_ascii()
        && value.contains(char::is_alphabetic)
        && !is_dotted_name
        && !is_gpg_id
        && !is_validation(value)
        && (is_made_up || looks_random(value))
}

fn is_key(name: &str, value: &str) -> bool {
    if !value.is_ascii() || is_validation(value) {
        return false;
    }
    // In small letters and with dashes, a secret is the name of one in Kubernetes.
    let is_called_secret =
        ends_with_any_case(name, "secret") && !value.contains(['-', '_', '.', '/']);
    if is_called_secret && (is_passphrase(value) || is_unmistakable_password(value)) {
        return true;
    }
    let is_surely_secret = ends_with_any_case(name, "secret")
        || holds_any(name, &["api_key", "apikey"])
        || is_variable(name) && name.ends_with("_TOKEN") && !value.contains('-');
    if is_surely_secret && is_made_up_phrase(value) {
        return true;
    }
    if holds_any(name, &["secret", "api"]) && looks_chosen(value) {
        return true;
    }
    if value.contains([' ', '\t']) {
        return false;
    }
    // A UUID that is only called a token is usually an id, and a blockchain's address is public.
    let is_address = value.starts_with("0x") && value.len() == 42;
    let is_id = value.ends_with("4_request")
        || is_uuid(value)
            && ends_with_any_case(name, "token")
            && !is_variable(name)
            && !holds_any(name, LOGIN_QUALIFIERS);
    if is_address || is_id {
        return false;
    }
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    if looks_random(value) {
        return value.len() >= MIN_KEY_BYTES && digits > 1 || value.len() >= MIN_DOUBTED_KEY_BYTES;
    }
    // A person made it up, as `Winter!Release77`, which no resource would be named.
    let is_no_name = value.contains(['!', '#', '@', '$'])
        || digits > 1 && (is_variable(name) || holds_any(name, &["api"]));
    is_no_name && value.len() >= MIN_KEY_BYTES && is_unmistakable_password(value)
}

fn is_unmistakable_key(name: &str, value: &str) -> bool {
    let is_encoded = value.bytes().all(|c| c.is_ascii_alphanumeric() || b"+/=_-.:".contains(&c));
    let is_login = |(_user, password): (&str, &str)| {
        value.matches([':', '/']).count() == 1
            && is_unmistakable_password(password)
            && !password.contains(['-', '.'])
    };
    let names_login = LOGIN_WORDS.iter().any(|word| ends_with_any_case(name, word));
    if names_login
        && (is_encoded_login(value) || value.split_once([':', '/']).is_some_and(is_login))
    {
        return true;
    }
    if (names_login || ends_with_any_case(name, "salt")) && is_variable(name) && looks_chosen(value)
    {
        return true;
    }
    // Vault's AppRole logs in with a UUID. Other stores only name a secret by one.
    if is_uuid(value) && ends_with_any_case(name, "id") && !holds_any(name, &["session"]) {
        return holds_any(name, &["vault_secret", "role_secret"]) || name == "secret_id";
    }
    let longest_part = value.split(['-', '_', '.', ':']).map(str::len).max().unwrap_or_default();
    let is_long = longest_part >= MIN_DOUBTED_KEY_BYTES || is_variable(name) && value.len() >= 32;
    // A constant's list of characters or a file's key in a bucket is as long.
    let is_other_text = holds_any(value, &["abcdefghijk"])
        || words::split(value).any(|word| word.len() > 7 && is_made_of_words(word));
    is_long
        && (is_encoded || is_variable(name))
        && has_digit(value)
        && !is_other_text
        && is_key(name, value)
}

/// Whether the value is `user:password` in base64, as Docker and npm store a login.
fn is_encoded_login(value: &str) -> bool {
    use base64::Engine;
    let decoded = base64::prelude::BASE64_STANDARD.decode(value).unwrap_or_default();
    decoded.contains(&b':') && decoded.iter().all(u8::is_ascii_graphic)
}

/// WordPress makes its keys of any characters, blanks and brackets too.
fn is_wordpress_key(name: &str, value: &str) -> bool {
    value.len() == 64
        && (name.ends_with("_KEY") || name.ends_with("_SALT"))
        && value.bytes().filter(u8::is_ascii_punctuation).count() > 10
        && value.matches(' ').count() < 5
        && looks_random(value)
}

fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

fn is_path(name: &str, value: &str) -> bool {
    let starts_as_path = ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || value.get(1..3) == Some(":\\");
    let is_plain = value.len() <= MAX_PLAIN_PATH_BYTES || is_made_of_words(value);
    let has_slash = value.contains(['/', '\\']);
    starts_as_path && is_plain
        || has_slash && (name.eq_ignore_ascii_case("pwd") || name.eq_ignore_ascii_case("oldpwd"))
        || has_slash && is_made_of_words(value) && !has_own_digits(value)
        || FILE_ENDINGS.iter().any(|ending| value.ends_with(ending))
}

/// Whether the value is a number, escaped bytes, or what joins two strings, as in `"a=" + a + "&"`.
fn is_code(value: &str) -> bool {
    let is_number = value.starts_with("0x") && value.len() <= MAX_NUMBER_BYTES
        || value.contains('.') && value.parse::<f64>().is_ok();
    let has_escapes = ["\\x", "\\u", "\\U", "\\0"].iter().any(|escape| value.contains(escape));
    let is_joined = ['+', '.'].iter().any(|c| value.starts_with(*c) && value.ends_with(*c));
    let is_call = value.contains('(')
        && value.ends_with(')')
        && is_made_of_words(value)
        && !value.contains('&');
    is_number
        || has_escapes
        || value.contains("::") && is_made_of_words(value)
        || is_joined
        || is_call
        || value.starts_with([',', ')', ';', ']', '}', ' '])
        || words::split(value).next().is_none()
}
