//! Commands and calls that take a password in a place of their own. A flag that has a secret's
//! name, such as `--password`, needs no entry.

use self::Part::{After, Whole};
use self::Place::{Echoed, Flag, Joined, LastWordWith, Login, Unmistakable, Word};
use super::Words;

pub(crate) struct Command {
    /// The words that the place is counted from. Capitals do not matter.
    pub(crate) programs: Words,
    pub(crate) place: Place,
    pub(crate) part: Part,
}

/// Which word of the command holds the password.
pub(crate) enum Place {
    /// The value of one of these flags, in the next word or the same one.
    Flag(Words),
    /// The rest of the word that starts with this.
    Joined(&'static str),
    /// The word at this position after the program, from 0.
    Word(usize),
    /// The last word, if a flag has this letter.
    LastWordWith(char),
    /// What `echo` pipes to the command.
    Echoed,
    /// The last word that can only be a password, by its mix of characters.
    Unmistakable,
    /// The second half of `user / password`.
    Login,
}

/// Which part of that word is the password.
pub(crate) enum Part {
    Whole,
    /// What follows the user's name and this character.
    After(char),
}

const fn command(programs: Words, place: Place, part: Part) -> Command {
    Command { programs, place, part }
}

#[rustfmt::skip]
pub(crate) const COMMANDS: &[Command] = &[
    command(&["curl"], Flag(&["-u", "--user", "-U", "--proxy-user"]), After(':')),
    command(&["http ", "https "], Flag(&["-a", "--auth"]), After(':')),
    command(&["lftp"], Flag(&["-u"]), After(',')),
    command(&["etcdctl", "skopeo"], Flag(&["--user", "--creds", "--src-creds", "--dest-creds"]), After(':')),
    command(&["smbclient", "rpcclient"], Flag(&["-U", "--user"]), After('%')),
    command(&["mysql", "mysqldump", "mysqladmin", "mysqlimport", "mariadb", "mariadb-dump"], Joined("-p"), Whole),
    command(&["7z ", "7za", "rar", "unrar"], Joined("-p"), Whole),
    command(&["openssl"], Joined("pass:"), Whole),
    command(&["openssl enc"], Flag(&["-k"]), Whole),
    command(&["login", "sshpass", "cqlsh", "cypher-shell", "twine upload"], Flag(&["-p"]), Whole),
    command(&["mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport"], Flag(&["-p"]), Whole),
    command(&["redis-cli", "valkey-cli"], Flag(&["-a", "--pass"]), Whole),
    command(&["sqlcmd", "bcp", "zip", "unzip", "ipmitool", "mosquitto_pub", "mosquitto_sub"], Flag(&["-P"]), Whole),
    command(&["ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami"], Flag(&["-w"]), Whole),
    command(&["add-generic-password", "add-internet-password"], Flag(&["-w"]), Whole),
    command(&["xfreerdp"], Joined("/p:"), Whole),
    command(&["ssh-keygen"], Flag(&["-N", "-P"]), Whole),
    command(&["secret set"], Flag(&["-b", "--body"]), Whole),
    command(&["htpasswd"], LastWordWith('b'), Whole),
    command(&["rabbitmqctl add_user", "rabbitmqctl change_password", "wpa_passphrase", "net user"], Word(1), Whole),
    command(&["vault login", "cargo login", "wandb login", "ConvertTo-SecureString"], Word(0), Whole),
    command(&["IDENTIFIED BY", "_password BY", "snmp-server community"], Word(0), Whole),
    command(&["sqlplus", "expdp", "impdp"], Word(0), After('/')),
    command(&["--password-stdin", "--with-token", "sudo -S", "passwd --stdin"], Echoed, Whole),
    command(&["nmcli"], Flag(&["password", "wifi-sec.psk"]), Whole),
    command(&["mosquitto_passwd"], LastWordWith('b'), Whole),
    command(&["isql", "osql", "tsql", "iwctl"], Flag(&["-P"]), Whole),
    command(&["beeline", "couchbase-cli", "influx", "mongostat", "vncpasswd", "useradd"], Flag(&["-p"]), Whole),
    command(&["snmpwalk", "snmpget", "snmpbulkwalk"], Flag(&["-c", "-A"]), Whole),
    command(&["xh "], Flag(&["-a", "--auth"]), After(':')),
    command(&["cmdkey"], Joined("/pass:"), Whole),
    command(&["signtool", "schtasks"], Flag(&["/p", "/rp", "/RP"]), Whole),
    command(&["nuget push"], Flag(&["-k", "-ApiKey"]), Whole),
    command(&["mc alias set"], Word(3), Whole),
    command(&["add-authtoken", "enable secret", "nuget setapikey"], Word(0), Whole),
    command(&["net use", "psexec", "-setairportnetwork", "ACL SETUSER", "wifi connect"], Unmistakable, Whole),
    command(&["login:", "login is", "login with", "log in with", "sign in with"], Login, Whole),
    command(&["credentials:", "credentials are", "creds:", "creds are"], Login, Whole),
    command(&["isakmp key", "-server key", "privilege 15", "redis-cli auth", "> AUTH"], Unmistakable, Whole),
    command(&["rclone config", "rclone obscure"], Unmistakable, Whole),
    command(&["plink", "pscp", "putty"], Flag(&["-pw"]), Whole),
    command(&["rdesktop"], Flag(&["-p"]), Whole),
    command(&[":587 ", ":465 "], Word(0), After(':')),
    command(&["chpasswd"], Echoed, After(':')),
];

/// Calls that take a password: how the call starts, and the password's position, from 0.
#[rustfmt::skip]
pub(crate) const CALLS: &[(&str, usize)] = &[
    ("auth=(", 1), ("auth = (", 1), ("BasicAuth(", 1), ("DigestAuth(", 1), ("basic_auth(", 1),
    ("auth.basic(", 1), ("Credentials.basic(", 1), (".auth(", 1), (".login(", 1),
    ("NetworkCredential(", 1), ("PasswordCredentials(", 1), ("PasswordAuthentication(", 1),
    ("PlainCredentials(", 1), ("AWSCredentials(", 1), ("AwsBasicCredentials.create(", 1),
    ("NewStaticCredentials(", 1), ("NewStaticCredentialsProvider(", 1), ("UserPassword(", 1),
    ("WiFi.begin(", 1), ("jwt.sign(", 1), ("jwt.verify(", 1), ("jwt.encode(", 1), ("jwt.decode(", 1),
    ("createHmac(", 1), ("getConnection(", 2), ("mysqli_connect(", 2), ("mysql_connect(", 2),
    ("new mysqli(", 2), ("new PDO(", 2), ("new Sequelize(", 2), ("PlainAuth(", 2),
    ("DBI->connect(", 2), ("ClientSecretCredential(", 2), ("Fernet(", 0), ("SecretKeySpec(", 0),
    ("SecurityKey(", 0), ("cookieParser(", 0), ("client.login(", 0), ("hmac.new(", 0),
    ("mysql.connect(", 2), ("MySQLdb.connect(", 2), ("algoliasearch(", 1), ("AuthenticationInterceptor(", 1),
    ("bcrypt.hash(", 0), ("bcrypt.hashSync(", 0), ("hashpw(", 0), ("Hash::make(", 0), ("password_hash(", 0),
];

/// How the names of calls end that may take a password in any place but the first.
#[rustfmt::skip]
pub(crate) const LOGIN_CALLS: Words = &[
    "connect(", "Connection(", "login(", "logon(", "signIn(", "sign_in(", "authenticate(", "auth(",
    "Authenticator(", "Authentication(", "Credential(", "Credentials(", "bind(", "bind_s(",
    "create_user(", "create_superuser(", "createUser(", "AndPassword(", "Client(", "FTP(",
];
