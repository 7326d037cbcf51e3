//! What a client's entry means, whichever client it is.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value};
use stockade_launch::UserContext;
use stockade_manifest::runner::{self, Invocation, program_name};
use stockade_permissions::secret;
use stockade_redact::{Redactor, names_a_secret, secrets_among};
use stockade_store::file;
use stockade_types::package::Ecosystem;
use stockade_types::{HttpUrl, check_variable, template};
use zeroize::Zeroizing;

use super::variables::{Expanded, expand, variable_name};
use crate::{Found, entry};

/// Two entries with equal recipes are one server. Texts are in stored form, and name their secrets.
#[derive(Default, Serialize)]
pub(super) struct Recipe {
    /// Empty for a remote server.
    pub(super) words: Vec<String>,
    pub(super) cwd: Option<String>,
    pub(super) env: BTreeMap<String, String>,
    /// The variables that the client goes on supplying, with their values here where those are known.
    #[serde(serialize_with = "names_only")]
    pub(super) passed: BTreeMap<String, Option<String>>,
    pub(super) url: String,
    pub(super) headers: BTreeMap<String, String>,
    /// One without a value is stored already.
    pub(super) secrets: BTreeMap<String, Option<Zeroizing<String>>>,
}

fn names_only<S: serde::Serializer>(
    passed: &BTreeMap<String, Option<String>>,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_seq(passed.keys())
}

/// Continues a sentence that starts with the server's name.
type Why = String;

struct Reader<'a> {
    user: &'a UserContext,
    found: &'a Found,
    recipe: Recipe,
}

impl Recipe {
    pub(super) fn of(user: &UserContext, found: &Found) -> Result<Self, Why> {
        let (entry, mut reader) = (&found.entry, Reader { user, found, recipe: Self::default() });
        if !entry.is_object() {
            return Err("is not an object with a `command` or a `url`".to_owned());
        }
        let url = ["httpUrl", "serverUrl", "url"]
            .iter()
            .find_map(|key| entry[key].as_str().filter(|url| !url.is_empty()));
        match (url, reader.words()?) {
            (_, words) if !words.is_empty() && (url.is_none() || entry["type"] == "stdio") => {
                reader.local(words)?
            }
            (Some(url), _) => reader.remote(url)?,
            (None, _) => {
                return Err(
                    "has no command or address; an editor's extension may supply it".to_owned()
                );
            }
        }
        Ok(reader.recipe)
    }

    pub(super) fn invocation(&self) -> Option<Invocation> {
        Invocation::parse(&Vec::from_iter(self.words.iter().map(String::as_str)))
    }
}

pub(super) fn variables_of(entry: &Value) -> Map<String, Value> {
    let given =
        ["env", "environment"].iter().find_map(|key| entry::invocation(entry)[key].as_object());
    given.cloned().unwrap_or_default()
}

/// People write `8080` and `true` where the text is meant.
fn text_of(value: &Value, place: &str) -> Result<String, Why> {
    match value {
        Value::String(text) if !text.contains('\0') => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("has something other than text in its `{place}`")),
    }
}

fn pairs(table: &Value, place: &str) -> Result<Vec<(String, String)>, Why> {
    if !table.is_object() && !table.is_null() {
        return Err(format!("has something other than names and values in its `{place}`"));
    }
    let given = table.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    given.map(|(name, value)| Ok((name.clone(), text_of(value, place)?))).collect()
}

fn holds_a_secret(text: &str) -> bool {
    Redactor::default().text(text) != text
}

/// As in `API_TOKEN=…`, `X-Api-Key: …` and `{"apiKey":"…"}`.
fn assigns_a_secret(word: &str) -> bool {
    word.match_indices(['=', ':']).any(|(at, _)| {
        let in_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let name = word[..at].trim_end_matches(['"', ' ']).rsplit(|c| !in_name(c)).next();
        let value = word[at + 1..].trim_start_matches(['"', ' ']);
        let is_option =
            word.starts_with('-') || !word.contains(['/', '@']) || word.starts_with('{');
        name.is_some_and(names_a_secret)
            && !value.is_empty()
            && !value.starts_with(['/', '~', '{'])
            && (is_option || name.is_some_and(|name| word.starts_with(name)))
    })
}

impl Reader<'_> {
    /// The command and its arguments, as they are written.
    fn words(&self) -> Result<Vec<String>, Why> {
        let split = |line: &str| {
            let words = shlex::split(line).ok_or("has a quote that is not closed")?;
            // A line is written as for a shell.
            let in_home = |word: String| match word.starts_with("~/") {
                true => self.user.expand_home(word).display().to_string(),
                false => word,
            };
            Ok::<_, Why>(Vec::from_iter(words.into_iter().map(in_home)))
        };
        let listed = |value: &Value, place| match value {
            Value::Null => Ok(Vec::new()),
            Value::Array(words) => words.iter().map(|word| text_of(word, place)).collect(),
            line => split(&text_of(line, place)?),
        };
        let (entry, command) = (&self.found.entry, &self.found.entry["command"]);
        let command = if command.is_object() { &command["path"] } else { command };
        let is_one_word = |line: &str| {
            let path = template::display(&expand(self.user, self.found, line).text);
            !line.contains(char::is_whitespace)
                || self.base().join(self.user.expand_home(path)).is_file()
        };
        let mut words = match command.as_str().map(str::trim) {
            Some(line) if !line.is_empty() && is_one_word(line) => vec![line.to_owned()],
            _ => listed(command, "command")?,
        };
        if !words.is_empty() {
            words.extend(listed(&entry::invocation(entry)["args"], "args")?);
        }
        Ok(words)
    }

    fn base(&self) -> &Path {
        self.found.project.as_deref().unwrap_or(&self.user.directory)
    }

    /// For a place where the client cannot go on filling it in.
    fn settled(&mut self, written: &str) -> Result<Expanded, Why> {
        let expanded = expand(self.user, self.found, written);
        if let Some(unknown) = expanded.unknown.first() {
            return Err(format!("uses {unknown}, which has no value here"));
        }
        for name in &expanded.inputs {
            if !self.user.store.secrets().is_ok_and(|stored| stored.meant("", name).is_some()) {
                return Err(format!(
                    "uses a value that VS Code asks for; run `stockade secret set {name}`, and import it again"
                ));
            }
            self.recipe.secrets.insert(name.clone(), None);
        }
        Ok(expanded)
    }

    /// Keeps `stored` in the secret store, and returns the text that names it.
    fn hide(&mut self, name: &str, stored: &str) -> String {
        self.recipe.secrets.insert(name.to_owned(), Some(template::display(stored).into()));
        template::literal(&secret::reference(name))
    }

    fn local(&mut self, words: Vec<String>) -> Result<(), Why> {
        let entry = &self.found.entry;
        let mut variables = self.env_file()?;
        for key in ["env", "environment"] {
            variables.extend(pairs(&entry::invocation(entry)[key], key)?);
        }
        let own_variables = variables.len();
        let words = unwrapped(words, &mut variables)?;
        let invocation = Invocation::parse(&Vec::from_iter(words.iter().map(String::as_str)));
        match invocation.filter(|run| {
            run.package.ecosystem == Ecosystem::Npm && run.package.name == "mcp-remote"
        }) {
            Some(bridge) => return self.bridged(&bridge.args, &variables),
            None if program_name(&words[0]) == "mcp-remote" => {
                return self.bridged(&words[1..], &variables);
            }
            None => {}
        }
        let stays_in_entry = variables_of(entry);
        for (index, (name, written)) in variables.iter().enumerate() {
            self.variable(
                name,
                written,
                index < own_variables && stays_in_entry.contains_key(name),
            )?;
        }
        let named = entry["env_vars"].as_array().into_iter().flatten().filter_map(Value::as_str);
        self.recipe.passed.extend(
            named.filter(|name| check_variable(name).is_ok()).map(|name| (name.to_owned(), None)),
        );

        let expanded =
            words.iter().map(|word| self.settled(word)).collect::<Result<Vec<_>, _>>()?;
        let texts = Vec::from_iter(expanded.iter().map(|word| word.text.clone()));
        let flagged = Vec::from_iter(secrets_among(&texts).filter(|value| !value.is_empty()));
        for (index, Expanded { text, is_secret, .. }) in expanded.iter().enumerate() {
            let is_secret = *is_secret
                || holds_a_secret(text)
                || assigns_a_secret(&template::display(text))
                || flagged
                    .iter()
                    .any(|value| text == value || text.ends_with(&format!("={value}")));
            let word = if is_secret && index > 0 {
                self.hide(&format!("ARGUMENT_{index}"), text)
            } else {
                text.clone()
            };
            self.recipe.words.push(word);
        }
        let borrowed = Vec::from_iter(self.recipe.words.iter().map(String::as_str));
        if runner::split(&borrowed).is_some() && self.recipe.invocation().is_none() {
            return Err(format!(
                "runs {} with options, or from a source, that cannot be locked",
                program_name(&words[0])
            ));
        }
        if let Some(cwd) = entry["cwd"].as_str().filter(|cwd| !cwd.is_empty()) {
            self.recipe.cwd = Some(self.settled(cwd)?.text);
        }
        Ok(())
    }

    fn variable(&mut self, name: &str, written: &str, can_be_passed: bool) -> Result<(), Why> {
        let Expanded { text, is_secret, unknown, inputs } = expand(self.user, self.found, written);
        // A key in Base64 can start with a slash too.
        let top = Path::new(&text).ancestors().find(|path| path.parent() == Some("/".as_ref()));
        let is_path = text.starts_with("~/") || top.is_some_and(Path::is_dir);
        let is_secret = is_secret || names_a_secret(name) && !is_path || holds_a_secret(&text);
        let is_known = unknown.is_empty() && inputs.is_empty();
        let is_reference = text != template::literal(written)
            && !written.contains("{file:")
            && !holds_a_secret(written);
        if can_be_passed && check_variable(name).is_ok() && (!is_known || is_secret && is_reference)
        {
            self.recipe.passed.insert(name.to_owned(), is_known.then(|| template::display(&text)));
            return Ok(());
        }
        let mut value = self.settled(written)?.text;
        if is_secret && is_known && !value.trim().is_empty() {
            value = self.hide(
                &if check_variable(name).is_ok() { name.to_owned() } else { variable_name(name) },
                &value,
            );
        }
        if !self.recipe.secrets.contains_key(name) {
            self.recipe.env.insert(name.to_owned(), value);
        }
        Ok(())
    }

    fn env_file(&mut self) -> Result<Vec<(String, String)>, Why> {
        let Some(written) = self.found.entry["envFile"].as_str() else { return Ok(Vec::new()) };
        let path = template::display(&self.settled(written)?.text);
        let bytes = file::read(&self.base().join(self.user.expand_home(path)), 1 << 20).ok();
        let content = bytes.and_then(|bytes| stockade_document::decode(&bytes).ok());
        let setting = |line: &str| {
            let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
            let (name, value) = (name.trim(), value.trim());
            let quoted = ['"', '\'']
                .iter()
                .find_map(|quote| Some(value.strip_prefix(*quote)?.split_once(*quote)?.0));
            let value = quoted.or(value.split(" #").next())?;
            check_variable(name).ok().map(|()| (name.to_owned(), value.to_owned()))
        };
        Ok(content
            .ok_or("has an `envFile` that cannot be read")?
            .lines()
            .filter_map(setting)
            .collect())
    }

    fn remote(&mut self, url: &str) -> Result<(), Why> {
        let entry = &self.found.entry;
        self.address(url)?;
        for (name, written) in
            [pairs(&entry["headers"], "headers")?, pairs(&entry["http_headers"], "http_headers")?]
                .concat()
        {
            let value = self.settled(&written)?;
            self.header(&name, &value);
        }
        let mut named = Vec::from_iter(
            pairs(&entry["env_http_headers"], "env_http_headers")?
                .into_iter()
                .map(|(header, name)| (header, "", name)),
        );
        named.extend(
            entry["bearer_token_env_var"]
                .as_str()
                .map(|name| ("Authorization".to_owned(), "Bearer ", name.to_owned())),
        );
        for (header, scheme, name) in named {
            let value = self
                .user
                .variable(&name)
                .ok_or_else(|| format!("uses ${name}, which has no value here"))?;
            let text = template::literal(&format!("{scheme}{}", value.to_string_lossy()));
            self.header(&header, &Expanded { text, is_secret: true, ..Expanded::default() });
        }
        Ok(())
    }

    /// `mcp-remote URL --header NAME:VALUE …`, which fills in `${NAME}` from its own variables.
    fn bridged(&mut self, args: &[String], variables: &[(String, String)]) -> Result<(), Why> {
        self.address(
            args.iter()
                .find(|word| word.starts_with("http"))
                .ok_or("runs mcp-remote without an address")?,
        )?;
        for (name, written) in args
            .windows(2)
            .filter(|pair| pair[0] == "--header")
            .filter_map(|pair| pair[1].split_once(':'))
        {
            let filled = variables.iter().fold(written.trim().to_owned(), |text, (name, value)| {
                text.replace(&format!("${{{name}}}"), value)
            });
            let mut value = self.settled(&filled)?;
            value.is_secret |=
                variables.iter().any(|(name, _)| names_a_secret(name) && written.contains(name));
            self.header(name.trim(), &value);
        }
        Ok(())
    }

    fn address(&mut self, written: &str) -> Result<(), Why> {
        let Expanded { text, is_secret, .. } = self.settled(written.trim())?;
        text.parse::<HttpUrl>().map_err(|_| "has an address that is not http:// or https://")?;
        let start = text.find("//").unwrap_or(0) + 2;
        let (origin, rest) =
            text.split_at(text[start..].find(['/', '?']).map_or(text.len(), |at| start + at));
        if origin.contains('@') {
            return Err("has a login in its address; move that to a header".to_owned());
        }
        let names_one = rest
            .split(['?', '&'])
            .skip(1)
            .filter_map(|pair| pair.split_once('='))
            .any(|(name, _)| names_a_secret(name));
        let is_token = |part: &str| part.len() >= 24 && part.contains(|c: char| c.is_ascii_digit());
        let has_token = rest.split(['/', '?', '&', '=']).any(is_token);
        let hidden =
            (is_secret || names_one || has_token || holds_a_secret(&text)) && rest.len() > 1;
        let stored = if hidden {
            format!("{origin}/{}", self.hide("URL_PATH", rest.trim_start_matches('/')))
        } else {
            text.clone()
        };
        self.recipe.url = template::display(&stored);
        Ok(())
    }

    fn header(&mut self, name: &str, Expanded { text, is_secret, inputs, .. }: &Expanded) {
        let scheme = ["Bearer ", "Basic "]
            .into_iter()
            .find(|scheme| text.starts_with(scheme))
            .unwrap_or_default();
        let token = text[scheme.len()..].trim();
        let is_secret =
            inputs.is_empty() && (*is_secret || names_a_secret(name) || holds_a_secret(text));
        if !token.is_empty() {
            let token =
                if is_secret { self.hide(&variable_name(name), token) } else { token.to_owned() };
            self.recipe
                .headers
                .insert(name.to_owned(), template::display(&format!("{scheme}{token}")));
        }
    }
}

/// Takes off `env`, `cmd /c` and a shell that only starts one command.
fn unwrapped(
    mut words: Vec<String>,
    variables: &mut Vec<(String, String)>,
) -> Result<Vec<String>, Why> {
    loop {
        let assignment = |word: &String| {
            word.split_once('=')
                .filter(|(name, _)| check_variable(name).is_ok())
                .map(|(n, v)| (n.to_owned(), v.to_owned()))
        };
        let is_plain = |script: &str| {
            !script.contains(['$', '`', ';', '&', '|', '<', '>', '(', '*', '\n', '~'])
        };
        let rest = match (program_name(&words[0]), &words[1..]) {
            (_, rest @ [_, ..]) if assignment(&words[0]).is_some() => {
                variables.extend(assignment(&words[0]));
                rest.to_vec()
            }
            ("env" | "exec", rest @ [next, ..]) if !next.starts_with('-') => rest.to_vec(),
            ("cmd" | "cmd.exe", [flag, rest @ ..]) if flag.eq_ignore_ascii_case("/c") => {
                rest.to_vec()
            }
            ("sh" | "bash" | "zsh", [flag, script]) if ["-c", "-lc"].contains(&flag.as_str()) => {
                let plain = shlex::split(script).filter(|_| is_plain(script));
                plain.ok_or("is a shell script; put it in a file, and import that")?
            }
            _ => return Ok(words),
        };
        words = Some(rest).filter(|rest| !rest.is_empty()).ok_or("has no command")?;
    }
}
