//! Names that say that their value is a secret.

/// Parts of the names that [`kind_of_secret`] knows, as they are commonly capitalised. Most lack
/// their first letter, so that one trigger matches both `password` and `Password`.
pub(crate) const TRIGGERS: &[&str] = &[
    "assword", "ASSWORD", "asswd", "ASSWD", "pwd", "Pwd", "_PWD", "_PASS", "ecret", "ECRET",
    "oken", "OKEN", "_key", "-key", "_KEY", "Key", "pikey", "PIKEY",
];

const PASSWORD_ENDINGS: &[&str] = &["password", "passwd", "pwd"];
const KEY_ENDINGS: &[&str] = &[
    "secret",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "encryptionkey",
    "accountkey",
    "secretkeybase",
];
/// Parts of the name of a token that marks a place in a list or names a request. Such a token is no
/// secret, and the caller must be able to send it back.
const CURSOR_WORDS: &[&str] = &[
    "page", "next", "sync", "continu", "cursor", "progress", "resum", "pagina", "idempot", "start",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SecretKind {
    /// A person chose the value, so it can look like any word.
    Password,
    /// A program generated the value, so it looks random.
    Key,
}

/// Classifies a name that was found in an extension's output.
pub(crate) fn kind_of_secret(name: &str) -> Option<SecretKind> {
    let plain = name.to_ascii_lowercase().replace(['_', '-'], "");
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| plain.ends_with(ending));
    // `pass` and `key` mean many things in source code, so they count only in a variable's name.
    let is_variable = !name.contains(|c: char| c.is_ascii_lowercase());

    let is_password_variable = is_variable && name.ends_with("_PASS");
    if is_password_variable || ends_with_any(PASSWORD_ENDINGS) {
        return Some(SecretKind::Password);
    }
    let is_key_variable = is_variable && name.ends_with("_KEY") && !plain.contains("public");
    if is_key_variable || ends_with_any(KEY_ENDINGS) {
        return Some(SecretKind::Key);
    }
    if plain.ends_with("token") && !CURSOR_WORDS.iter().any(|word| plain.contains(word)) {
        return Some(SecretKind::Key);
    }
    None
}

/// Whether a variable, header or flag of this name is likely to hold a secret. This accepts more
/// names than the search of an extension's output does, which must leave source code alone.
pub fn is_secret_name(name: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "TOKEN",
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "CREDENTIALS",
        "AUTHORIZATION",
        "COOKIE",
        "APIKEY",
    ];
    const LAST_WORDS: &[&str] = &["KEY", "PASS", "PAT", "AUTH", "DSN"];
    const WORDS_ANYWHERE: &[&str] = &["SECRET", "PASSWORD", "WEBHOOK"];
    /// `SECRET_FILE` and the like only say where a secret is.
    const LOCATION_WORDS: &[&str] = &["FILE", "PATH", "DIR", "NAME", "ID"];

    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name.split(['_', '-']).collect();
    let last = words.last().copied().unwrap_or_default();
    if ENDINGS.iter().any(|ending| last.ends_with(ending)) || LAST_WORDS.contains(&last) {
        return true;
    }
    // `PWD` by itself is the working directory.
    if last == "PWD" && words.len() > 1 {
        return true;
    }
    !LOCATION_WORDS.contains(&last) && words.iter().any(|word| WORDS_ANYWHERE.contains(word))
}

/// Picks out the values of arguments such as `--api-key VALUE` and `--token=VALUE`.
pub fn secrets_in_arguments(args: &[String]) -> impl Iterator<Item = &str> {
    args.iter().enumerate().filter_map(|(at, word)| secret_of_flag(word, args.get(at + 1)))
}

fn secret_of_flag<'a>(word: &'a str, next_word: Option<&'a String>) -> Option<&'a str> {
    if !word.starts_with('-') {
        return None;
    }
    let (flag, value) = match word.split_once('=') {
        Some(flag_and_value) => flag_and_value,
        None => (word, next_word?.as_str()),
    };
    let is_flag_path_or_placeholder = value.starts_with(['-', '/', '~', '{']);
    (!is_flag_path_or_placeholder && is_secret_name(flag)).then_some(value)
}
