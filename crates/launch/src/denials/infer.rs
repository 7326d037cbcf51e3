//! Works out from a failure's own words what it was denied, since by default nothing watches paths.

use stockade_sandbox::{Network, PathAction, PathDenial};

use super::evidence::{Evidence, Line};
use super::failure::FailureKind;
use super::finding::{Finding, Subject};
use super::harmless::{is_harmless, is_probed_socket};
use super::mentions::{self, Mention};
use super::surroundings::Surroundings;
use super::symptom::{Symptom, has_any, has_word, opens_as_failure};
use super::{closed, limits, paths, programs, quotes, sockets};

/// The statuses with which a shell says that a program could not be started, or was not found.
const NOT_STARTED: [u8; 2] = [126, 127];

/// The words with which an error says that a path was being changed.
const WRITE_WORDS: &[&str] = &[
    "write", "writing", "writable", "create", "creating", "mkdir", "mkdtemp", "touch", "remove",
    "unlink", "rmdir", "delete", "rename", "move", "symlink", "chmod", "chown", "utime",
    "truncate", "save", "saving", "copyfile", "lock",
];
const START_WORDS: &[&str] = &["spawn", "exec", "execute", "run"];

/// Errors that name no path, each with the path that it is about.
const IMPLIED_PATHS: &[(&[&str], &str, Symptom)] = &[
    (&["semlock", "sem_open", "shm_open"], "/dev/shm", Symptom::ReadOnly),
    (&["out of pty devices", "openpty", "forkpty", "posix_openpt"], "/dev/ptmx", Symptom::Refused),
    (&["please tell me who you are", "identity unknown"], "~/.gitconfig", Symptom::Missing),
];

/// The denials that the failure shows.
pub(super) fn denials(surroundings: &Surroundings, evidence: &Evidence<'_>) -> Vec<Finding> {
    let inference = Inference { surroundings, evidence };
    if evidence.is_command() {
        return inference.of_command();
    }
    if evidence.has_own_reason() {
        return Vec::new();
    }
    let mut findings = inference.of_lines(&evidence.stated);
    if findings.is_empty() {
        findings.extend(inference.of_implied_path());
    }
    if findings.is_empty() {
        findings = limits::explain(surroundings, evidence);
    }
    if findings.is_empty() {
        findings = inference.of_arguments(&evidence.stated);
    }
    if findings.is_empty() {
        findings = inference.of_log();
    }
    // A probe explains a failure only if nothing else does.
    let has_other_cause = !findings.iter().all(is_probe);
    findings.retain(|finding| {
        !is_probe(finding) || !has_other_cause && !is_followed_by_other_error(finding, evidence)
    });
    findings
}

/// The closed paths among the arguments, whether or not the addon tried them.
pub(super) fn suspects(surroundings: &Surroundings, evidence: &Evidence<'_>) -> Vec<Finding> {
    let given = evidence.given.paths.iter();
    given.filter_map(|path| closed::suspect(surroundings, &path.mention, path.is_written)).collect()
}

/// As [`suspects`], for a start that worked. A file that is not there yet, in a folder that is, will
/// have to be made.
pub(super) fn needed_later(surroundings: &Surroundings, evidence: &Evidence<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for given in &evidence.given.paths {
        let Mention { path, relative, .. } = &given.mention;
        let is_new_file = relative.is_none()
            && path.extension().is_some()
            && !path.exists()
            && path.parent().is_some_and(|folder| folder.is_dir());
        let is_written = given.is_written || is_new_file;
        findings.extend(closed::suspect(surroundings, &given.mention, is_written));
    }
    findings
}

struct Inference<'a> {
    surroundings: &'a Surroundings,
    evidence: &'a Evidence<'a>,
}

impl Inference<'_> {
    fn of_command(&self) -> Vec<Finding> {
        if let FailureKind::Command { status } = self.evidence.failure.kind
            && NOT_STARTED.contains(&status)
            && let Some(finding) = self.of_given_programs()
        {
            return vec![finding];
        }
        suspects(self.surroundings, self.evidence)
    }

    fn of_lines(&self, lines: &[Line<'_>]) -> Vec<Finding> {
        lines.iter().flat_map(|line| self.of_line(*line)).collect()
    }

    fn of_line(&self, line: Line<'_>) -> Vec<Finding> {
        let mut mentions = self.mentions_in(line);
        if line.symptom == Symptom::CrossDevice {
            return self.of_move(&mentions).into_iter().collect();
        }
        if let Some(finding) = self.of_program(line, &mentions).or_else(|| self.of_listen(line)) {
            return vec![finding];
        }
        let words = without_mentions(line.text, &mentions);
        let says_write = has_word(&words, WRITE_WORDS);
        if has_word(&words, &["copyfile", "copy"]) && mentions.len() > 1 {
            let source = mentions.remove(0);
            if let Some(finding) = self.explain(&source, Symptom::Unusable, false) {
                return vec![finding];
            }
        }

        let mut findings = Vec::new();
        for mention in &mentions {
            let is_written = says_write || self.evidence.given.writes(&mention.path);
            // A library may say "not found" of what it could not read, which the kernel never does.
            let is_loosely_worded = line.symptom == Symptom::Missing
                && !has_any(line.text, &["enoent", "no such file"])
                && mention.path.exists();
            let symptom = if is_loosely_worded { Symptom::Unusable } else { line.symptom };
            findings.extend(self.explain(mention, symptom, is_written));
        }
        // A refusal of what the addon may read is that of writing it, unless it was to be started.
        let is_start = has_word(&words, START_WORDS) || is_shells_prefix(line.text);
        if findings.is_empty() && line.symptom == Symptom::Refused && !is_start {
            findings.extend(self.as_write(mentions.iter()));
        }
        findings
    }

    /// The paths in a line, without the name of the program that printed the line.
    fn mentions_in(&self, line: Line<'_>) -> Vec<Mention> {
        let mut mentions = mentions::in_line(line.text, &self.evidence.places);
        let starts_line = mentions.first().is_some_and(|first| first.range.start == 0);
        if starts_line && (mentions.len() > 1 || is_shells_prefix(line.text)) {
            mentions.remove(0);
        }
        mentions
    }

    fn explain(&self, mention: &Mention, symptom: Symptom, is_written: bool) -> Option<Finding> {
        if self.evidence.is_unflagged()
            && !quotes::is_about(self.surroundings, self.evidence, &mention.path)
        {
            return None;
        }
        closed::explain(self.surroundings, mention, symptom, is_written)
    }

    fn as_write<'m>(&self, mentions: impl Iterator<Item = &'m Mention>) -> Option<Finding> {
        let mut changeable = mentions.filter(|mention| !programs::is_program(&mention.path));
        changeable.find_map(|mention| self.explain(mention, Symptom::Refused, true))
    }

    /// Applies a symptom that came without a path to the paths among the arguments.
    fn of_arguments(&self, lines: &[Line<'_>]) -> Vec<Finding> {
        let given = &self.evidence.given;
        let is_bare = |line: &&Line<'_>| self.mentions_in(**line).iter().all(is_only_a_word);
        let symptom = match lines.iter().filter(is_bare).map(|line| line.symptom).min() {
            Some(symptom) => symptom,
            None => return self.of_repeated_arguments(),
        };
        if self.evidence.is_unflagged() && !opens_as_failure(self.evidence.failure.answer) {
            return Vec::new();
        }
        if matches!(symptom, Symptom::Refused | Symptom::Missing)
            && let Some(finding) = self.of_given_programs()
        {
            return vec![finding];
        }

        let knows_what_is_written = given.paths.iter().any(|path| path.is_written);
        let mut findings = Vec::new();
        for path in &given.paths {
            let is_only_read = knows_what_is_written && !path.is_written;
            let may_be_quoted = self.evidence.is_unflagged() && !path.is_written;
            let is_guess = path.mention.relative.is_some() && !path.mention.path.exists();
            // A symptom of writing says nothing about these, which may still be closed for reading.
            let is_unrelated = is_only_read || may_be_quoted || is_guess && !path.is_written;
            let symptom =
                if is_unrelated && symptom.is_refusal() { Symptom::Unusable } else { symptom };
            findings.extend(self.explain(&path.mention, symptom, path.is_written));
        }
        if findings.is_empty() && symptom == Symptom::Refused && !self.evidence.is_unflagged() {
            let existing = given.paths.iter().map(|path| &path.mention);
            findings.extend(self.as_write(existing.filter(|mention| mention.path.exists())));
        }
        findings
    }

    /// Takes an error that names a closed argument, and says no more, to be about that argument.
    fn of_repeated_arguments(&self) -> Vec<Finding> {
        let Evidence { given, text, failure, .. } = self.evidence;
        if self.evidence.is_unflagged() && !opens_as_failure(failure.answer) {
            return Vec::new();
        }
        let mut findings = Vec::new();
        for path in &given.paths {
            if text.contains(&*path.mention.path.to_string_lossy()) {
                findings.extend(self.explain(&path.mention, Symptom::Unusable, path.is_written));
            }
        }
        findings
    }

    /// Servers log much that has nothing to do with a call, so a log counts only for a failure that
    /// gives no other cause, or for a path that the call was about.
    fn of_log(&self) -> Vec<Finding> {
        let evidence = self.evidence;
        let mut findings = self.of_lines(&evidence.logged);
        findings.retain(|finding| !is_probe(finding));
        let agrees = |logged: &Line<'_>| evidence.states(logged.symptom);
        if !evidence.is_opaque() && !evidence.logged.iter().any(agrees) {
            findings.retain(|finding| match &finding.subject {
                Subject::Path(path) => evidence.given.leads_to(path),
                _ => false,
            });
        }
        if findings.is_empty() && evidence.is_opaque() {
            findings = self.of_arguments(&evidence.logged);
        }
        findings
    }

    fn of_program(&self, line: Line<'_>, mentions: &[Mention]) -> Option<Finding> {
        if !matches!(line.symptom, Symptom::Refused | Symptom::Missing) {
            return None;
        }
        let mut names = programs::names_in(line.text);
        // A file that is merely called like a program is no program.
        names.retain(|name| {
            !mentions.iter().any(|file| {
                file.relative.is_some() && file.path.ends_with(name) && file.path.exists()
            })
        });
        if self.may_quote() {
            names.retain(|name| self.evidence.given.programs.iter().any(|given| given == name));
        }
        programs::explain(self.surroundings, names)
    }

    fn of_given_programs(&self) -> Option<Finding> {
        let names = self.evidence.given.programs.iter().map(String::as_str);
        programs::explain(self.surroundings, names)
    }

    fn of_listen(&self, line: Line<'_>) -> Option<Finding> {
        let confinement = &self.surroundings.confinement;
        let can_listen = self.surroundings.has_namespaces() || confinement.network == Network::Full;
        let is_refused =
            line.symptom == Symptom::Refused && has_word(line.text, &["listen", "bind"]);
        if can_listen || !is_refused || self.may_quote() {
            return None;
        }
        let port = port_in(line.text)?;
        (!confinement.listen_ports.contains(&port)).then(|| sockets::listening(port))
    }

    fn of_move(&self, mentions: &[Mention]) -> Option<Finding> {
        let is_own = |mention: &Mention| {
            self.surroundings.is_own(&mention.path) || self.surroundings.hides(&mention.path)
        };
        let is_ours = mentions.is_empty() || mentions.iter().any(is_own);
        let is_quote = self.may_quote() && !self.writes_anything();
        (self.surroundings.has_namespaces() && is_ours && !is_quote)
            .then(paths::moved_across_mounts)
    }

    fn of_implied_path(&self) -> Option<Finding> {
        let evidence = self.evidence;
        let log = if evidence.is_opaque() || evidence.states(Symptom::Refused) {
            evidence.failure.log
        } else {
            &[]
        };
        let is_shown = |phrases| {
            has_any(&evidence.text, phrases) || log.iter().any(|line| has_any(line, phrases))
        };
        let (_, path, symptom) = IMPLIED_PATHS.iter().find(|(phrases, ..)| is_shown(phrases))?;
        if self.may_quote() {
            return None;
        }
        let mention = mentions::whole(path, &evidence.places)?;
        closed::explain(self.surroundings, &mention, *symptom, false)
    }

    /// Whether the answer is not flagged as an error, and could be something that was asked for.
    fn may_quote(&self) -> bool {
        self.evidence.is_unflagged() && quotes::may_quote(self.surroundings, self.evidence)
    }

    fn writes_anything(&self) -> bool {
        self.evidence.given.paths.iter().any(|path| path.is_written)
    }
}

fn is_probe(finding: &Finding) -> bool {
    match &finding.subject {
        Subject::Path(path) => {
            is_harmless(&PathDenial { action: PathAction::Read, path: path.clone() })
                || is_harmless(&PathDenial { action: PathAction::Create, path: path.clone() })
        }
        Subject::Socket(path) => is_probed_socket(path),
        _ => false,
    }
}

/// Whether the program got past a denial, and then failed of something else.
fn is_followed_by_other_error(finding: &Finding, evidence: &Evidence<'_>) -> bool {
    let (Subject::Path(path) | Subject::Socket(path)) = &finding.subject else { return false };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some((_, after)) = evidence.text.rsplit_once(&*name) else { return false };
    let is_refusal = |line| Symptom::of(line).is_some_and(Symptom::is_refusal);
    after.lines().skip(1).any(|line| opens_as_failure(line) && !is_refusal(line))
}

/// Whether a mention may be no path at all, such as a quoted name or a class's.
fn is_only_a_word(mention: &Mention) -> bool {
    mention.relative.is_some() && !mention.path.exists()
}

/// Whether the line starts as a shell's messages do: `sh: 1: ` or `bash: line 1: `.
fn is_shells_prefix(line: &str) -> bool {
    let second = line.split(": ").nth(1).unwrap_or_default();
    second.trim_start_matches("line ").parse::<u32>().is_ok()
}

/// The line's other words, so that a folder called `create` does not make a read a write.
fn without_mentions(line: &str, mentions: &[Mention]) -> String {
    let mut words = String::new();
    let mut from = 0;
    for mention in mentions {
        words += line.get(from..mention.range.start).unwrap_or_default();
        from = mention.range.end;
    }
    words + line.get(from..).unwrap_or_default()
}

/// Finds the port in `127.0.0.1:80`, `:::80` or `('127.0.0.1', 80)`.
fn port_in(line: &str) -> Option<u16> {
    let after_colons = line.split(':').skip(1);
    let after_hosts = line.split("', ").skip(1);
    let ports = after_colons.chain(after_hosts).filter_map(|rest| {
        rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
    });
    ports.last()
}
