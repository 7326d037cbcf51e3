//! Credentials that are known by their place: in a URL, a connection string or a header.

use std::ops::Range;

use crate::literal::QUOTES;
use crate::rules::syntax::{DATABASE_SCHEMES, SESSION_COOKIES};

use crate::span::Span;
use crate::tokens::{rule_of_token, token_at_start};
use crate::values::{has_digit, is_placeholder, is_stock, looks_random};
use crate::verdict::MIN_VALUE_BYTES;
use crate::words::{
    holds_any, is_at_line_end, is_inside_word, line_before, run_end, run_start,
    starts_with_any_case, window,
};

const DATABASE_RULE: &str = "db_url";

const MAX_AUTHORITY_BYTES: usize = 512;
const MIN_TOKEN_IN_URL_BYTES: usize = 20;
const MAX_SCHEME_BYTES: usize = 32;
const MAX_LOGIN_BYTES: usize = 160;

/// How far before a scheme such as `Bearer` the header's name may start.
const MAX_BYTES_BEFORE_SCHEME: usize = 28;
const MIN_CREDENTIAL_IN_HEADER_BYTES: usize = 8;
const MIN_BEARER_TOKEN_BYTES: usize = 16;
const MIN_COOKIE_BYTES: usize = 16;
const MAX_COOKIES_BYTES: usize = 4096;

/// Finds the password in `scheme://user:password@host`, given the place of the `://`.
pub(crate) fn in_url(text: &str, separator: Range<usize>) -> Option<Span> {
    let login_start = separator.end;
    let rest = window(text, login_start, MAX_AUTHORITY_BYTES);
    let ends_url = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '`' | '<' | '>');
    let authority = rest.split(|c| c == '/' || ends_url(c)).next()?;
    let scheme = &text[run_start(text, separator.start, b"+", MAX_SCHEME_BYTES)..separator.start];
    let is_database = DATABASE_SCHEMES.iter().any(|start| scheme.starts_with(start));
    // People leave a slash in a database's password unescaped.
    let has_slash = is_database
        && !authority.contains('@')
        && authority.split_once(':').is_some_and(|(_, port)| !port.starts_with(char::is_numeric));
    let authority = if has_slash { rest.split(ends_url).next()? } else { authority };
    let (login, _host) = authority.rsplit_once('@')?;
    let Some((user, password)) = login.split_once(':') else {
        return token_as_user(login, login_start);
    };
    // The URL may have ended before the `@`, as in `http://host:8080,me@example.org`.
    let url_ends_sooner = user.contains(['?', '#', ',']) || is_port_and_more(password);
    // The password can be a fixed word, with the token in the user's place.
    if password.is_empty() || password == "x-oauth-basic" {
        return token_as_user(user, login_start);
    }
    if url_ends_sooner || is_sample_in_url(password) {
        return None;
    }
    let rule = if is_database { DATABASE_RULE } else { "url_credentials" };
    let start = login_start + user.len() + ":".len();
    Some(Span { range: start..start + password.len(), rule })
}

/// Returns the token in `scheme://token@host`, unless `login` reads as a user's name.
fn token_as_user(login: &str, start: usize) -> Option<Span> {
    let is_token = login.len() >= MIN_TOKEN_IN_URL_BYTES
        && looks_random(login)
        && !login.contains(['.', '?', ','])
        && !is_placeholder(login);
    if !is_token {
        return None;
    }
    let rule = token_at_start(login).map_or("url_credentials", |token| token.rule);
    Some(Span { range: start..start + login.len(), rule })
}

/// Whether the text starts with a number and then a character that ends a URL's port.
fn is_port_and_more(text: &str) -> bool {
    let after_digits = text.trim_start_matches(|c: char| c.is_ascii_digit());
    after_digits.len() < text.len() && after_digits.starts_with([',', ';', '?', '|', ')'])
}

/// Finds the password in `user:password@tcp(host)`, given the place of the `@`.
pub(crate) fn in_go_dsn(text: &str, at_sign: Range<usize>) -> Option<Span> {
    let before = line_before(text, at_sign.start, MAX_LOGIN_BYTES);
    let login = before.rsplit(|c: char| c.is_whitespace() || QUOTES.contains(&c)).next()?;
    let (_user, password) = login.rsplit("://").next()?.rsplit_once(':')?;
    database_password(password, at_sign.start - password.len())
}

/// Finds the password in `jdbc:oracle:thin:user/password@host`, given the place of the driver.
pub(crate) fn in_oracle_dsn(text: &str, driver: Range<usize>) -> Option<Span> {
    let rest = window(text, driver.end, MAX_LOGIN_BYTES).split(char::is_whitespace).next()?;
    let (user, password) = rest.rsplit_once('@')?.0.split_once('/')?;
    database_password(password, driver.end + user.len() + "/".len())
}

/// Finds the password in a line `host:port:database:user:password`, given the place of its port.
pub(crate) fn in_pgpass(text: &str, port: Range<usize>) -> Option<Span> {
    let start = port.start + ":".len();
    let rest = window(text, start, MAX_LOGIN_BYTES);
    let line = rest.split(|c: char| c.is_whitespace() || QUOTES.contains(&c)).next()?;
    let line = line.split("\\n").next()?;
    let [port, database, user, password] = line.splitn(4, ':').collect::<Vec<_>>()[..] else {
        return None;
    };
    // An IPv6 address has as many colons, but only short hexadecimal numbers between them.
    let is_name = |field: &str| field == "*" || run_end(field, 0, b"_-.@") == field.len();
    let end = start + line.len();
    let is_entry = (port == "*" || port.parse::<u16>().is_ok())
        && is_name(database)
        && is_name(user)
        && (user == "*" || u16::from_str_radix(user, 16).is_err() && !user.is_empty())
        && !password.replace("\\:", "").contains(':')
        && (is_at_line_end(&text[end..]) || text[end..].starts_with(QUOTES));
    if !is_entry || line_before(text, start, MAX_LOGIN_BYTES).contains("arn:") {
        return None;
    }
    database_password(password, end - password.len())
}

/// Guides are full of URLs such as `postgres://scott:tiger@localhost`.
fn is_sample_in_url(password: &str) -> bool {
    let is_plain = password.len() < MIN_VALUE_BYTES
        && !(has_digit(password) && password.contains(char::is_alphabetic));
    is_plain || is_placeholder(password) || password.contains("\\u")
}

fn database_password(password: &str, start: usize) -> Option<Span> {
    (!is_sample_in_url(password))
        .then_some(Span { range: start..start + password.len(), rule: DATABASE_RULE })
}

/// Finds the values of the cookies that are logins, given the place of the header's name.
pub(crate) fn in_cookies(text: &str, header: Range<usize>) -> Vec<Span> {
    let rest = window(text, header.end, MAX_COOKIES_BYTES);
    let cookies = rest.trim_start_matches(['"', '\'', '\\', ':', ' ', '=', '[']);
    let mut secrets = Vec::new();
    if cookies.len() == rest.len() {
        return secrets;
    }
    let mut at = header.end + rest.len() - cookies.len();
    let text = &text[..header.end + rest.len()];
    loop {
        let name_end = run_end(text, at, b"_-.");
        if !text[name_end..].starts_with('=') || starts_with_any_case(&text[at..], "cookie") {
            return secrets;
        }
        let range = name_end + 1..run_end(text, name_end + 1, b"_-.%+/=:|~");
        let (name, value) = (&text[at..name_end], &text[range.clone()]);
        let is_login = holds_any(name, SESSION_COOKIES) && !holds_any(name, &["csrf", "xsrf"]);
        if is_login
            && value.len() >= MIN_COOKIE_BYTES
            && looks_random(value)
            && !is_placeholder(value)
        {
            secrets.push(Span {
                range: range.clone(),
                rule: rule_of_token(value).unwrap_or("cookie"),
            });
        }
        let Some(next) = text[range.end..].strip_prefix(';') else { return secrets };
        at = text.len() - next.trim_start_matches(' ').len();
    }
}

/// Finds the token after `Bearer `.
pub(crate) fn after_bearer(text: &str, trigger: Range<usize>) -> Option<Span> {
    let credential = credential_at(text, trigger.end);
    let min_bytes = if follows_header_name(text, trigger.start) {
        MIN_CREDENTIAL_IN_HEADER_BYTES
    } else {
        MIN_BEARER_TOKEN_BYTES
    };
    if credential.len() < min_bytes || !has_digit(credential) && !looks_random(credential) {
        return None;
    }
    credential_span(credential, trigger.end)
}

/// Finds the credential after a scheme such as `Basic `. Those are common words, so they count only
/// in an `Authorization` header, and only if what follows is not another word.
pub(crate) fn after_other_scheme(text: &str, scheme: Range<usize>) -> Option<Span> {
    if is_inside_word(text, scheme.start) || !follows_header_name(text, scheme.start) {
        return None;
    }
    let credential = credential_at(text, scheme.end);
    let is_word = !has_digit(credential) && !looks_random(credential);
    if credential.len() < MIN_CREDENTIAL_IN_HEADER_BYTES || is_word {
        return None;
    }
    credential_span(credential, scheme.end)
}

fn follows_header_name(text: &str, at: usize) -> bool {
    let before = line_before(text, at, MAX_BYTES_BEFORE_SCHEME);
    before.trim_end().ends_with([':', '=', '"', '\'', '`']) && holds_any(before, &["authorization"])
}

/// The run of a credential's characters at `start`, without the full stop that ends a sentence.
fn credential_at(text: &str, start: usize) -> &str {
    text[start..run_end(text, start, b"-._~+/=")].trim_end_matches('.')
}

fn credential_span(credential: &str, start: usize) -> Option<Span> {
    if is_placeholder(credential) || is_stock(credential) {
        return None;
    }
    let rule = rule_of_token(credential).unwrap_or("authorization");
    Some(Span { range: start..start + credential.len(), rule })
}
