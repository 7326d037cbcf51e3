//! The names of an addon's own variables, headers and flags that hold a secret.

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
