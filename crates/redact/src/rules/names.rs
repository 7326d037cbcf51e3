//! The words of a name that say whether its value is a secret.
//!
//! A name is split into words at `_`, `-`, `.`, capitals and digits. Its last *secret word* decides,
//! together with the words before and after that. Capitals do not matter.

use super::Words;

// The secret words.

/// A person chose the value, so it can look like anything.
pub(crate) const PASSWORDS: Words = words! {
    password passwd passphrase passcode pwd psk mnemonic passwort kennwort contrasena senha
    requirepass masterauth storepass keypass dbpass sshpass rootpw bindpw rootpass userpass authtok
    adminpw dbpw rocommunity rwcommunity motdepasse wachtwoord
};
/// The same, but these mean other things too.
pub(crate) const MAYBE_PASSWORDS: Words = words! { pass pw passwords };
/// A person or a program made the value.
pub(crate) const SECRETS: Words = words! { secret pepper };
/// A program made the value, so it looks random.
pub(crate) const TOKENS: Words = words! { token bearer };
/// These count as [`TOKENS`] after one of [`KEY_QUALIFIERS`].
pub(crate) const KEYS: Words = words! { key keys };
/// These count only if the value is unmistakably random.
pub(crate) const MAYBE_KEYS: Words = words! {
    auth authorization credential credentials creds pat secrets tokens salt sessionid jsessionid
    phpsessid
};
/// Of those, the ones whose value may be `user:password`, also in base64.
pub(crate) const LOGIN_WORDS: Words = words! { auth credential credentials creds };
/// These also count at the end of a longer word, as in `PGPASSWORD` and `authtoken`.
pub(crate) const JOINABLE: Words =
    words! { password passwd passphrase pwd pass pw secret token key };
/// These may follow a secret word with nothing between, as in `PASSWORDPROD`.
pub(crate) const GLUED_SUFFIXES: Words = words! { prod dev test live staging value old new };
/// How the name of a block ends in which any value may be a secret.
pub(crate) const COLLECTIONS: Words = words! { secrets passwords api_keys apikeys _tokens };
/// How names of passwords end whose words do not say so.
pub(crate) const PASSWORD_NAMES: Words =
    words! { seed_phrase recovery_phrase erlang_cookie SecretString };
/// These only end as a secret word does.
pub(crate) const ORDINARY_WORDS: Words = words! {
    bypass compass encompass surpass overpass underpass trespass multipass subpass renderpass
    lowpass highpass bandpass allpass onepass askpass getpass
};
/// Names of keys whose words do not say so. Capitals matter, except in a variable's name.
#[rustfmt::skip]
pub(crate) const KEY_NAMES: Words = &[
    "appid", "sonar.login", "secret_id", "secret-id", "totp_seed", "otp_seed",
];
/// The search needs three characters, so it finds `pw` by these.
pub(crate) const SHORT_WORD_TRIGGERS: Words = &["_pw", "pw=", "pw:", "pw "];

// The words before a secret word.

pub(crate) const KEY_QUALIFIERS: Words = words! {
    api access account admin app application auth client consumer deploy developer integration
    license licence priv private role routing server service shared storage subscription write
    ingest sdk functions session cookie unseal recovery
};
/// With these a key or a secret is one that signs or encrypts, which people often make up.
pub(crate) const SIGNING_QUALIFIERS: Words = words! {
    secret signing sign encryption encrypt crypt cipher aes hmac jwt master session cookie fernet
    webhook nextauth preshared
};
/// With these `pass` is a password.
pub(crate) const PASSWORD_QUALIFIERS: Words = words! {
    admin auth database db default email ftp ldap login mail mongo mysql pg postgres proxy redis root
    smtp sql ssh sudo become user wifi mqtt imap vpn rabbit rabbitmq keystore truststore bind basic
};
/// Anywhere before a key or a token, these make it public.
pub(crate) const PUBLIC_QUALIFIERS: Words = words! {
    public pub publishable anon site verify verifying host gpg pgp
};
/// Just before a key, these make it a place in a list.
pub(crate) const PAGING_QUALIFIERS: Words =
    words! { page paging pagination next start continuation cursor evaluated after };
/// Just before any secret word, these make the value something else.
pub(crate) const HARMLESS_QUALIFIERS: Words = words! {
    hashed existing forgot invalid wrong incorrect bad fake dummy mock example sample expected
    cache partition sort row foreign object idempotency dedup dedupe lock map hash lookup index
    issue project translation message websocket socket csrfmiddleware csrf xsrf bos eos pad unk sep cls mask design
    device push pull cancellation cancel split
};

// The words after a secret word.

/// These say which secret it is. After any other word, the value must look like a secret itself.
pub(crate) const NEUTRAL_SUFFIXES: Words = words! {
    prod production prd live dev development stage staging stg test qa uat local sandbox old new
    current previous primary secondary backup default main admin root ro rw readonly replica
    value string str plain plaintext text raw data base b hex bytes encoded wo confirmation v
};
/// These make the value a fact about a secret.
pub(crate) const HARMLESS_SUFFIXES: Words = words! {
    id ids name names file filename path dir folder url uri endpoint arn ref reference env var
    variable type kind format field param parameter header prefix suffix label title hint help
    placeholder prompt message msg description error errors pattern regex regexp rule rules policy
    length len size min max count limit ttl timeout expiry expires expiration lifetime age at date
    time version hash hashed digest checksum sha md fingerprint thumbprint algorithm alg method mode
    provider class store source command cmd required enabled usage scope scopes address mint
    contract input selector reset changed user username account alias stdin pub public oid guid
    uuid encryption encrypted hasher iterations rounds sid domain host server signature verifier chars rate
};
