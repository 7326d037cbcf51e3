//! Reads an entry that has an address, or that runs `mcp-remote` to reach an address.

use std::collections::BTreeMap;

use stockade_manifest::runner::{Invocation, program_name};
use stockade_redact::is_secret_name;
use stockade_types::package::Ecosystem;
use stockade_types::{HttpUrl, template};

use super::placeholders::Expanded;
use super::reader::Reader;
use super::values::{looks_like_secret, pairs_in, to_variable_name};
use crate::Unmovable;
use crate::import::recipe::{RemoteRecipe, as_strs};

const BRIDGE: &str = "mcp-remote";
const AUTHORIZATION_SCHEMES: [&str; 2] = ["Bearer ", "Basic "];
/// A part of an address that is this long and has a digit is taken for a token.
const MIN_TOKEN_LENGTH: usize = 24;

pub(super) fn read(reader: &mut Reader<'_>, url: &str) -> Result<RemoteRecipe, Unmovable> {
    let entry = &reader.entry.value;
    let mut recipe = RemoteRecipe { url: read_address(reader, url)?, headers: BTreeMap::new() };

    let mut written_headers = pairs_in(entry, "headers")?;
    written_headers.extend(pairs_in(entry, "http_headers")?);
    for (name, written) in written_headers {
        let value = reader.expand_fully(&written)?;
        add_header(reader, &mut recipe, &name, &value);
    }

    // Codex names the variables that hold the values of headers.
    for (name, variable) in pairs_in(entry, "env_http_headers")? {
        let value = secret_from_variable(reader, &variable)?;
        add_header(reader, &mut recipe, &name, &value);
    }
    if let Some(variable) = entry["bearer_token_env_var"].as_str() {
        let mut value = secret_from_variable(reader, variable)?;
        value.text.insert_str(0, "Bearer ");
        add_header(reader, &mut recipe, "Authorization", &value);
    }
    Ok(recipe)
}

/// Returns the arguments of `mcp-remote`. `None` if the command runs something else.
pub(super) fn bridge_arguments(words: &[String]) -> Option<Vec<String>> {
    if let Some(Invocation { package, args, .. }) = Invocation::parse(&as_strs(words))
        && package.ecosystem == Ecosystem::Npm
        && package.name == BRIDGE
    {
        return Some(args);
    }
    let (program, args) = words.split_first()?;
    if program_name(program) == BRIDGE { Some(args.to_vec()) } else { None }
}

/// Reads `URL --header NAME:VALUE …`. In a header, `mcp-remote` itself fills in each `${NAME}` from
/// its `variables`.
pub(super) fn read_bridged(
    reader: &mut Reader<'_>,
    args: &[String],
    variables: &[(String, String)],
) -> Result<RemoteRecipe, Unmovable> {
    let url = args.iter().find(|word| word.starts_with("http"));
    let url = url.ok_or(Unmovable::BridgeWithoutAddress)?;
    let mut recipe = RemoteRecipe { url: read_address(reader, url)?, headers: BTreeMap::new() };

    let header_arguments = args.windows(2).filter(|pair| pair[0] == "--header");
    for (name, written) in header_arguments.filter_map(|pair| pair[1].split_once(':')) {
        let mut filled = written.trim().to_owned();
        for (variable, value) in variables {
            filled = filled.replace(&format!("${{{variable}}}"), value);
        }
        let mut value = reader.expand_fully(&filled)?;
        value.is_secret |= variables
            .iter()
            .any(|(variable, _)| is_secret_name(variable) && written.contains(variable));
        add_header(reader, &mut recipe, name.trim(), &value);
    }
    Ok(recipe)
}

/// Fills in an address. If its path or query may hold a secret, both become the secret `URL_PATH`.
fn read_address(reader: &mut Reader<'_>, written: &str) -> Result<HttpUrl, Unmovable> {
    let Expanded { text, is_secret, .. } = reader.expand_fully(written.trim())?;
    let url: HttpUrl = text.parse().map_err(|_| Unmovable::NotHttp)?;
    let (origin, path_and_query) = split_after_origin(&url);
    if origin.contains('@') {
        return Err(Unmovable::LoginInAddress);
    }

    let may_hold_secret = is_secret || looks_like_secret(&text) || has_token(path_and_query);
    let stored = if may_hold_secret && path_and_query.len() > 1 {
        let reference = reader.extract_secret("URL_PATH", path_and_query.trim_start_matches('/'));
        format!("{origin}/{reference}")
    } else {
        text
    };
    template::display(&stored).parse().map_err(|_| Unmovable::NotHttp)
}

/// Splits an address where its path or its query starts.
///
/// Both parts go into the recipe's identity exactly as they were written. A URL parser would
/// normalise the parts, and would escape the braces of a `{secret:NAME}`.
fn split_after_origin(url: &HttpUrl) -> (&str, &str) {
    let text = url.as_str();
    let scheme_length = if url.is_https() { "https://".len() } else { "http://".len() };
    match text[scheme_length..].find(['/', '?']) {
        Some(index) => text.split_at(scheme_length + index),
        None => (text, ""),
    }
}

/// Whether a parameter is named like a secret, or any part looks like a random token.
fn has_token(path_and_query: &str) -> bool {
    let parameters = path_and_query.split(['?', '&']).skip(1);
    let names_secret =
        parameters.filter_map(|pair| pair.split_once('=')).any(|(name, _)| is_secret_name(name));
    let looks_random =
        |part: &str| part.len() >= MIN_TOKEN_LENGTH && part.contains(|c: char| c.is_ascii_digit());
    names_secret || path_and_query.split(['/', '?', '&', '=']).any(looks_random)
}

fn secret_from_variable(reader: &Reader<'_>, name: &str) -> Result<Expanded, Unmovable> {
    let Some(value) = reader.user.variable(name) else {
        return Err(Unmovable::NoValue { placeholder: format!("${name}") });
    };
    let text = template::literal(&value.to_string_lossy());
    Ok(Expanded { text, is_secret: true, ..Expanded::default() })
}

/// Adds a header, unless its value is empty. Of a secret value, only a leading `Bearer ` or
/// `Basic ` stays in the header.
fn add_header(reader: &mut Reader<'_>, recipe: &mut RemoteRecipe, name: &str, value: &Expanded) {
    let text = &value.text;
    let scheme = AUTHORIZATION_SCHEMES.into_iter().find(|scheme| text.starts_with(scheme));
    let scheme = scheme.unwrap_or_default();
    let mut token = text[scheme.len()..].trim().to_owned();
    if token.is_empty() {
        return;
    }
    // A value with an input refers to a stored secret already.
    let is_secret = value.is_secret || is_secret_name(name) || looks_like_secret(text);
    if is_secret && value.inputs.is_empty() {
        token = reader.extract_secret(&to_variable_name(name), &token);
    }
    recipe.headers.insert(name.to_owned(), template::display(&format!("{scheme}{token}")));
}
