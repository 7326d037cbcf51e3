//! How a server is reached: a manifest's `[mcp]` table, and the same keys of an entry.
//!
//! Arguments and the values of variables and headers may be secrets, so `Debug` leaves them out.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Serialize, Serializer};
use stockade_diagnostics::text;
use stockade_document::{FromValue, Problem, Table, choices};
use stockade_types::{HttpUrl, Sha256Hash, check_path, template};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Transport {
    Stdio(LocalCommand),
    Http(RemoteEndpoint),
}

choices! {
    /// The value of the `transport` key.
    #[derive(Default)]
    TransportKind { #[default] Stdio = "stdio", Http = "http" }
}

/// A program on this machine. Its text is in the stored form of [`template`].
#[derive(Clone, PartialEq, Eq)]
pub struct LocalCommand {
    pub program: String,
    pub args: Vec<String>,
    pub cwd: Option<String>,
    pub env: BTreeMap<String, String>,
    pub pin: Option<Sha256Hash>,
    /// Keys of the other transport that the table also had. They have no effect, but the hash of
    /// an approved entry covers them, so they are written back.
    unused: HttpKeys,
}

#[derive(Clone, PartialEq, Eq)]
pub struct RemoteEndpoint {
    pub url: HttpUrl,
    pub headers: BTreeMap<String, String>,
    /// A file of further root certificates, which may have signed the server's certificate.
    pub ca_file: Option<String>,
    /// See [`LocalCommand::unused`].
    unused: StdioKeys,
}

/// All of the table's keys as they are written, whichever transport it names.
#[derive(Debug, Serialize)]
pub struct TransportKeys {
    pub transport: TransportKind,
    #[serde(flatten)]
    pub stdio: StdioKeys,
    #[serde(flatten)]
    pub http: HttpKeys,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize)]
pub struct StdioKeys {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binary_sha256: Option<Sha256Hash>,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize)]
pub struct HttpKeys {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<HttpUrl>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<String>,
}

impl Transport {
    pub fn kind(&self) -> TransportKind {
        match self {
            Self::Stdio(_) => TransportKind::Stdio,
            Self::Http(_) => TransportKind::Http,
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Http(_))
    }

    pub fn command(&self) -> Option<&LocalCommand> {
        match self {
            Self::Stdio(command) => Some(command),
            Self::Http(_) => None,
        }
    }

    pub fn command_mut(&mut self) -> Option<&mut LocalCommand> {
        match self {
            Self::Stdio(command) => Some(command),
            Self::Http(_) => None,
        }
    }

    pub fn endpoint(&self) -> Option<&RemoteEndpoint> {
        match self {
            Self::Stdio(_) => None,
            Self::Http(endpoint) => Some(endpoint),
        }
    }

    /// The `args` key, which has no effect on a remote server.
    pub fn args_mut(&mut self) -> &mut Vec<String> {
        match self {
            Self::Stdio(command) => &mut command.args,
            Self::Http(endpoint) => &mut endpoint.unused.args,
        }
    }

    /// The `env` key, which has no effect on a remote server.
    pub fn env_mut(&mut self) -> &mut BTreeMap<String, String> {
        match self {
            Self::Stdio(command) => &mut command.env,
            Self::Http(endpoint) => &mut endpoint.unused.env,
        }
    }

    pub fn keys(&self) -> TransportKeys {
        let transport = self.kind();
        match self.clone() {
            Self::Stdio(LocalCommand { program, args, cwd, env, pin, unused }) => {
                let stdio =
                    StdioKeys { command: Some(program), args, cwd, env, binary_sha256: pin };
                TransportKeys { transport, stdio, http: unused }
            }
            Self::Http(RemoteEndpoint { url, headers, ca_file, unused }) => {
                let http = HttpKeys { url: Some(url), headers, ca_file };
                TransportKeys { transport, stdio: unused, http }
            }
        }
    }
}

impl Serialize for Transport {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.keys().serialize(to)
    }
}

impl LocalCommand {
    pub fn new(program: impl Into<String>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            cwd: None,
            env: BTreeMap::new(),
            pin: None,
            unused: HttpKeys::default(),
        }
    }

    pub fn with_args(self, args: Vec<String>) -> Self {
        Self { args, ..self }
    }

    /// The program and its arguments.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        [&self.program].into_iter().chain(&self.args).map(String::as_str)
    }

    pub fn command_line(&self) -> String {
        text::command_line(self.words())
    }
}

impl RemoteEndpoint {
    pub fn new(url: HttpUrl) -> Self {
        Self { url, headers: BTreeMap::new(), ca_file: None, unused: StdioKeys::default() }
    }
}

impl TransportKeys {
    /// Reads the keys. `pin_key` is the name of the pin, which a manifest and an entry name
    /// differently.
    pub fn read(table: &mut Table<'_>, pin_key: &'static str) -> Result<Self, Problem> {
        let binary_sha256 = unless_blank(table, pin_key)?;
        let url = unless_blank(table, "url")?;
        let transport = table.or_default("transport")?;
        let command = unless_blank(table, "command")?;
        let args = table.or_default("args")?;
        let cwd = table.checked("cwd", |cwd: &String| template::check_stored(cwd))?;
        let cwd = cwd.filter(|cwd| !cwd.trim().is_empty());
        let env = table.checked("env", check_variable_names)?.unwrap_or_default();
        let headers = table.checked("headers", check_headers)?.unwrap_or_default();
        let ca_file = table.checked("ca_file", |path: &String| check_path(path))?;
        Ok(Self {
            transport,
            stdio: StdioKeys { command, args, cwd, env, binary_sha256 },
            http: HttpKeys { url, headers, ca_file },
        })
    }

    /// Returns `None` if the `command` or the `url` that the transport needs is missing.
    pub fn into_transport(self) -> Option<Transport> {
        match self.transport {
            TransportKind::Stdio => {
                let StdioKeys { command, args, cwd, env, binary_sha256: pin } = self.stdio;
                let command =
                    LocalCommand { program: command?, args, cwd, env, pin, unused: self.http };
                Some(Transport::Stdio(command))
            }
            TransportKind::Http => {
                let HttpKeys { url, headers, ca_file } = self.http;
                let endpoint = RemoteEndpoint { url: url?, headers, ca_file, unused: self.stdio };
                Some(Transport::Http(endpoint))
            }
        }
    }
}

impl fmt::Debug for LocalCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalCommand")
            .field("program", &self.program)
            .field("cwd", &self.cwd)
            .field("env", &self.env.keys())
            .field("pin", &self.pin)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for RemoteEndpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteEndpoint")
            .field("url", &self.url)
            .field("headers", &self.headers.keys())
            .field("ca_file", &self.ca_file)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for StdioKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StdioKeys")
            .field("command", &self.command)
            .field("env", &self.env.keys())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for HttpKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpKeys")
            .field("url", &self.url)
            .field("headers", &self.headers.keys())
            .finish_non_exhaustive()
    }
}

/// Reads a key that lean-ctx writes as an empty string when it has no value.
fn unless_blank<T: FromValue>(
    table: &mut Table<'_>,
    key: &'static str,
) -> Result<Option<T>, Problem> {
    let text: String = table.or_default(key)?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    let value = T::from_value(&text.into()).map_err(|problem| table.locate(key, problem))?;
    Ok(Some(value))
}

fn check_variable_names(env: &BTreeMap<String, String>) -> Result<(), Problem> {
    if env.keys().any(|name| name.is_empty() || name.contains(['=', '\0'])) {
        return Err(Problem::new("a variable's name is empty, or has `=` in it"));
    }
    Ok(())
}

pub fn check_headers(headers: &BTreeMap<String, String>) -> Result<(), Problem> {
    let is_allowed_in_name = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    for (name, value) in headers {
        if name.is_empty() || !name.chars().all(is_allowed_in_name) {
            return Err(Problem::new(format!("`{name}` is not a header's name")));
        }
        if value.contains(|c: char| c.is_control() && c != '\t') {
            return Err(Problem::new(format!("`{name}` has a control character in its value")));
        }
    }
    Ok(())
}
