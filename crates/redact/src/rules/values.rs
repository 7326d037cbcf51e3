//! What a value looks like when it is not a secret, whatever its name says.

use super::Words;

/// How a reference to a secret, a hash, an encrypted value or a public key starts.
#[rustfmt::skip]
pub(crate) const HARMLESS_STARTS: Words = &[
    "$(", "#{", "%(", "%{", "((", "@{", "__", "env:", "env(", "ENV[", "file:", "vault:", "secret:",
    "ref+", "arn:", "projects/", "os.environ", "process.env", "@Microsoft.", "urn:",
    "$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$P$", "$apr1$", "$argon2", "$scrypt",
    "$pbkdf2", "pbkdf2", "argon2", "bcrypt", "scrypt:", "md5$", "sha1$", "sha256:", "sha256-", "sha1:",
    "sha512-", "SHA256:", "SCRAM-", "ENC[", "ENC(", "encrypted:", "$ANSIBLE_VAULT",
    "ssh-", "ecdsa-", "age1", "pk_", "pk-", "pk.", "phc_", "sb_publishable_", "-----",
    "LS0tLS1CRUdJTiBDRVJU", "LS0tLS1CRUdJTiBQVUJM", "MFkwEwYHKoZI", "MIIBIjANBg", "&lt;", "NACL[", "MHYwEAYHKoZI", "HTTP/", "--",
    "AAAAB3Nza", "AAAAC3Nza", "AAAAE2VjZHNh", "MCowBQYDK2V", "Math.", "id-",
];

/// What a template, a shortened secret or a masked one holds somewhere.
pub(crate) const REFERENCE_MARKS: Words = &["${", "{{", "<%", "{%", "...", "…", "***", "•", "\\("];

/// What a sample holds somewhere, in small letters or capitals.
pub(crate) const SAMPLE_MARKS: Words = words! {
    xxxx placeholder changeme change_me changethis change_this replaceme redacted example dummy
    doesnotexist
};
/// A value that starts or ends with one of these words is a sample.
pub(crate) const SAMPLE_EDGES: Words = words! {
    your fake mock sample todo tbd insert enter replace paste here invalid wrong
};

/// A value that has no digit and only these words describes a secret, or stands in for one.
pub(crate) const DESCRIPTIVE_WORDS: Words = words! {
    password passwd pass pwd passphrase secret secrets token key api access auth client private
    credential credentials user username name email login value string str text bytes number boolean
    bool object any unknown none null nil undefined true false empty blank default required optional
    nullable sometimes confirmed incorrect missing hidden masked filtered removed sensitive encrypted
    hashed enabled disabled prompt ask include omit same origin current new old my the a some other
    another not no is set unset change me it this test testing pw foo bar baz foobar spam eggs
    abc abcdef something anything whatever bad good valid field input type varchar unchanged
    generated random provided unused ignored compat files userinfo
};

/// A text with spaces that has one of these words is a sentence, and not a passphrase.
pub(crate) const SENTENCE_WORDS: Words = words! {
    a an the is are was be been must should can cannot not no of to for in on at or and if with your
    you this that it please enter least characters password passphrase secret token key required
    invalid too new de la le el der die das ist und di il du en het ein eine
};

/// Digits after these are part of a term, as in `utf8` and `sha256`, and no sign of a secret.
pub(crate) const NUMBERED_WORDS: Words = words! {
    utf sha md base b oauth http ipv v u i f int uint float aes rsa pbkdf argon pkcs ec ed rc crc hs
    rs es x tls ssl win latin rfc iso arg param krb
};

/// A value that ends with one of these is a file's name.
pub(crate) const FILE_ENDINGS: Words = &[
    ".pem", ".key", ".crt", ".pub", ".p12", ".pfx", ".jks", ".json", ".txt", ".yaml", ".yml",
    ".html", ".js", ".ts", ".py", ".env", ".gpg", ".enc", ".md", ".png", ".jpg", ".pdf", ".csv",
    ".zip", ".gz",
];

/// The rules of a form's validator, as in `required|min:8`.
pub(crate) const VALIDATION_RULES: Words = words! {
    required nullable sometimes string min max confirmed between regex same bail
};

/// What follows a flag in prose about that flag.
pub(crate) const PROSE_WORDS: Words =
    words! { option options argument arguments parameter switch instead };

/// A phrase that holds one of these names a stored secret, as `billing-db-credentials` does.
pub(crate) const RESOURCE_WORDS: Words = words! {
    secret key token cred cert tls config auth passw name registry account service env db xxx
};

/// How a value starts that someone has typed by counting.
pub(crate) const STOCK_STARTS: Words =
    &["1234567890a", "1234567890-", "abcdefghijkl", "abc123def456", "abcd1234"];

/// A long run of letters that ends so is one ordinary word, and no phrase.
pub(crate) const WORD_ENDINGS: Words = words! { ed ly ble ive ent ary ion ous ful ory ized ical };
