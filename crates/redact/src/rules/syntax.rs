//! The ways in which code and configs join a name to its value.

use super::Words;

/// What a sign says about the value that follows it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sign {
    /// `name=value`, as in an env file, a query or a connection string.
    TightEquals,
    /// `name = value`, as in an INI file, but more often in source code.
    SpacedEquals,
    /// `name: value`, as in YAML, a header and source code.
    Colon,
    /// Only source code has this sign, so only a string in quotes is a value.
    Code,
    /// `--name value`, or a directive such as `ENV NAME value`.
    Option,
    /// A blank or a word, which prose has too, so the value must look like a secret itself.
    Loose,
    /// The same for a comma, a bracket or a comparison, which need a string in quotes as well.
    LooseCode,
    /// `<name>value</name>`.
    Tag,
}

/// The first that matches wins, so a sign comes before any that it starts with.
#[rustfmt::skip]
pub(crate) const SIGNS: &[(&str, Sign)] = &[
    ("===", Sign::LooseCode), ("==", Sign::LooseCode), ("!==", Sign::LooseCode), ("!=", Sign::LooseCode),
    ("=>", Sign::Code), ("||=", Sign::Code), ("??=", Sign::Code), ("<-", Sign::Code), ("->", Sign::Loose),
    ("||", Sign::Code), ("??", Sign::Code), ("?:", Sign::Code), ("or ", Sign::Code),
    (".unwrap_or(", Sign::Code), (".unwrap_or_else(|_|", Sign::Code), (".orElse(", Sign::Code),
    (":=", Sign::SpacedEquals), ("?=", Sign::SpacedEquals), ("=", Sign::SpacedEquals),
    (":**", Sign::Colon), (":", Sign::Colon), ("：", Sign::Colon),
    ("is:", Sign::Loose), ("is now ", Sign::Loose), ("is ", Sign::Loose), ("was ", Sign::Loose),
    ("to:", Sign::Loose), ("to ", Sign::Loose), ("set to ", Sign::Loose), ("| ", Sign::Loose),
    ("- ", Sign::Loose), ("</td><td>", Sign::Loose), ("</th><td>", Sign::Loose),
    ("1: ", Sign::Loose), ("2: ", Sign::Loose), ("3: ", Sign::Loose), ("4: ", Sign::Loose), ("5: ", Sign::Loose),
    ("<<<", Sign::Option), (".type(", Sign::LooseCode), (".fill(", Sign::LooseCode),
    (".sendKeys(", Sign::LooseCode), (".send_keys(", Sign::LooseCode),
    ("(", Sign::LooseCode), ("{", Sign::LooseCode), ("0 ", Sign::Loose), ("7 ", Sign::Loose),
];

/// What may stand between a name and its `=`, besides a type after a colon.
pub(crate) const TYPES: Words =
    &["string", "As String", "[]byte", "{ get; set; }", "{ get; }", "{ get; init; }"];

/// After one of these, a name and a blank start a setting.
pub(crate) const DIRECTIVES: Words = words! { ENV ARG setenv SetEnv setx WITH ENCRYPTED };
/// These names start a setting with only a blank.
pub(crate) const BLANK_SETTINGS: Words =
    words! { requirepass masterauth rootpw bindpw auth_pass rocommunity rwcommunity };

/// Calls that make a value of the string that they are given, as in `Some(String::from("…"))`.
/// `new` and `from` go by the word before them.
pub(crate) const WRAPPERS: Words = words! {
    Some String str byte bytes Buffer GetBytes Secret SecretStr SecretString SecretBytes
    sensitive text Ptr
};
/// What may stand before a string's opening quote.
pub(crate) const STRING_PREFIXES: Words = &["b", "r", "u", "f", "L", "N", "E", "@", "r#", "u8"];

/// In `name: DB_PASSWORD` and `value: …`, the last words of the two labels.
pub(crate) const NAME_LABELS: Words = words! { name key variable };
pub(crate) const VALUE_LABELS: Words = words! { value default defaultvalue body };

/// A cookie whose name holds one of these is a login.
pub(crate) const SESSION_COOKIES: Words =
    words! { sess sid auth token jwt remember login identity };

/// The schemes of an `Authorization` header, besides `Bearer`.
pub(crate) const AUTHORIZATION_SCHEMES: Words = &[
    "Basic ", "Token ", "Bot ", "ApiKey ", "Api-Key ", "Key ", "SSWS ", "Splunk ", "OAuth ",
    "NTLM ",
];

/// How the schemes of databases and message queues start.
pub(crate) const DATABASE_SCHEMES: Words = words! { postgres mysql mariadb mongodb redis amqp };

/// What a line of `.pgpass` has for a port.
pub(crate) const PGPASS_PORTS: Words = &[":543", ":643", ":6543:", ":25060:", ":*:"];

/// What stands between the cells of a table. The first that a line has counts.
pub(crate) const COLUMN_SEPARATORS: Words = &["|", "│", ",", ";", "  ", "\t"];

pub(crate) const PRIVATE_WEB_KEY_MEMBERS: Words = words! { k d p q dp dq qi };

/// After one of these on its line, a name and a blank start a setting.
pub(crate) const SETTING_COMMANDS: Words =
    &["config set ", "configure set ", "git config ", "set -x ", "set -gx "];

/// Commands that print the variable or the file whose name ends their line.
pub(crate) const PRINTING_COMMANDS: Words =
    &["$ echo $", "$ cat ", "$ printenv ", "# cat ", "# echo $"];
