//! The usual runtimes do real work with no grant, and find a granted dotfile in their HOME.

use super::comparison::{Job, compare};
use super::fixtures::Fixtures;
use super::mode::Mode;
use crate::e2e::kit::Kit;

const PYTHON: &str = "env PYTHONPATH=/usr/local/share/duckdb python3 /usr/local/bin/work.py";
const COMMANDS: [(&str, &str); 8] = [
    ("node", "node /usr/local/bin/work.mjs"),
    ("tsx", "node /usr/local/share/tsx/node_modules/.bin/tsx /usr/local/bin/work.ts"),
    ("python", PYTHON),
    ("java", "java -cp /usr/local/bin Work"),
    ("dotnet", "/usr/local/share/dotnet/lib/dotnet/dotnet /usr/local/bin/net/Work.dll"),
    ("go", "/usr/local/bin/work-go"),
    ("musl", "/usr/local/bin/musl"),
    ("git", "sh /usr/local/bin/commit.sh"),
];

pub(in crate::e2e) fn runtimes(kit: &Kit) {
    let fixtures = Fixtures::build(kit);
    fixtures.add_runtimes(kit);
    let mut jobs = Vec::from(COMMANDS.map(|(name, command)| Job::new(name, "", command)));
    let read_dotfile = r#"sh -c 'printf "by HOME\t" && cat "$HOME/.kube/config"'"#;
    jobs.push(Job::new(
        "a granted dotfile",
        "--allow-read /home/tester/.kube/config",
        read_dotfile,
    ));
    // `bwrap` cannot give this tree its own terminals, and has to keep its other namespaces.
    let command = format!("{PYTHON} 'a terminal' 'Pool by fork' 'a file in /tmp'");
    jobs.push(Job::new("python with /dev/shm", "--allow-write /dev/shm", &command));
    let direct = compare(&fixtures, "runtimes", &jobs, &Mode::ALL);
    assert_eq!(direct["git: the author"], "Tess Tester <tess@example.org>");
}
