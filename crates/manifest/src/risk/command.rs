//! What a command line really starts.

use stockade_types::package::Package;

use crate::runner::{self, Invocation, program_name};
use crate::transport::LocalCommand;

pub(super) const SHELLS: &[&str] =
    &["sh", "bash", "zsh", "dash", "fish", "ksh", "ash", "csh", "tcsh"];
const FETCHERS: &[&str] = &["curl", "wget", "eval"];
/// Programs that start the command given in their arguments.
const WRAPPERS: &[&str] = &[
    "env", "nohup", "nice", "setsid", "stdbuf", "timeout", "time", "sudo", "doas", "busybox",
    "xargs", "exec", "command", "uv", "poetry",
];

/// How an interpreter is handed code on its command line.
struct Interpreter {
    names: &'static [&'static str],
    /// Short flags that take code.
    letters: &'static str,
    /// Short flags that take some other value.
    valued_letters: &'static str,
    /// Long flags and subcommands that take code.
    words: &'static [&'static str],
    /// Flags whose value is the next word, which is therefore not yet the script.
    valued: &'static [&'static str],
}

const INTERPRETERS: &[Interpreter] = &[
    Interpreter {
        names: SHELLS,
        letters: "c",
        valued_letters: "oO",
        words: &["--command"],
        valued: &["+o", "+O", "--rcfile", "--init-file"],
    },
    Interpreter {
        names: &["python", "pypy"],
        letters: "c",
        valued_letters: "WX",
        words: &[],
        valued: &[],
    },
    Interpreter {
        names: &["node", "nodejs", "bun", "deno"],
        letters: "ep",
        valued_letters: "",
        words: &["--eval", "--print", "eval"],
        valued: &["-r", "--require", "--import", "--input-type", "--loader", "--title", "-C"],
    },
    Interpreter {
        names: &["perl", "ruby", "lua"],
        letters: "eE",
        valued_letters: "",
        words: &[],
        valued: &["-I", "-r"],
    },
    Interpreter {
        names: &["php"],
        letters: "r",
        valued_letters: "",
        words: &[],
        valued: &["-d", "-c"],
    },
    Interpreter {
        names: &["npx"],
        letters: "c",
        valued_letters: "",
        words: &["--call"],
        valued: &["-p", "--package"],
    },
    Interpreter {
        names: &["pwsh", "powershell", "cmd"],
        letters: "",
        valued_letters: "",
        words: &["-c", "-Command", "-EncodedCommand", "/c", "/C"],
        valued: &[],
    },
];

pub(super) struct Command<'a> {
    local: &'a LocalCommand,
    /// From the real program on, past any wrappers.
    words: Vec<&'a str>,
}

impl<'a> Command<'a> {
    pub(super) fn new(local: &'a LocalCommand) -> Self {
        let mut words: Vec<_> = local.words().collect();
        if WRAPPERS.contains(&program_name(&local.program)) {
            // `env -S` takes the whole command as one word.
            let split = words.iter().flat_map(|word| word.split_whitespace());
            words = split.map(|word| word.strip_prefix("-S").unwrap_or(word)).collect();
            let is_known = |at: &usize| {
                interpreter(words[*at]).is_some()
                    || FETCHERS.contains(&program_name(words[*at]))
                    || runner::split(&words[*at..]).is_some()
            };
            words.drain(..(0..words.len()).find(is_known).unwrap_or(0));
        }
        Self { local, words }
    }

    /// The interpreter, if it is handed code rather than a file.
    pub(super) fn inline_code(&self) -> Option<&'a str> {
        let (program, arguments) = self.words.split_first()?;
        let known = interpreter(program)?;
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let flag = argument.split('=').next().unwrap_or_default();
            let cluster = argument.strip_prefix('-').unwrap_or_default();
            // After one of these letters comes its value, not more flags.
            let flags = cluster
                .split(|c: char| !c.is_ascii_alphabetic() || known.valued_letters.contains(c))
                .next();
            let takes_code =
                flags.is_some_and(|flags| flags.contains(|c| known.letters.contains(c)));
            let awaits_value = flags.is_some_and(|flags| {
                cluster.len() == flags.len() + 1
                    && cluster.ends_with(|c| known.valued_letters.contains(c))
            });
            if known.letters == "c"
                && cluster.starts_with('m')
                && !SHELLS.contains(&program_name(program))
            {
                break;
            } else if !takes_code && (awaits_value || known.valued.contains(argument)) {
                arguments.next();
            } else if takes_code || known.words.contains(&flag) {
                return Some(program_name(program));
            } else if !argument.starts_with(['-', '+']) && argument.parse::<u64>().is_err() {
                break;
            }
        }
        None
    }

    /// A program that downloads or evaluates, as the command or inside inline code.
    pub(super) fn fetcher(&self) -> Option<&'static str> {
        let scanned = if self.inline_code().is_some() { self.words.len() } else { 1 };
        let separator = |c: char| c.is_whitespace() || "|;&()`'\"".contains(c);
        let mut programs = self.words.iter().take(scanned).flat_map(|word| word.split(separator));
        let is_deno = self.words.first().is_some_and(|first| program_name(first) == "deno");
        programs.find_map(|word| {
            let fetchers = FETCHERS.iter().filter(|name| !is_deno || **name != "eval");
            fetchers.copied().find(|name| *name == program_name(word))
        })
    }

    pub(super) fn has_shell_syntax(&self) -> bool {
        let syntax =
            |word: &String| word.contains(['|', ';', '&', '`', '<', '>']) || word.contains("$(");
        self.local.args.iter().any(syntax)
    }

    /// Whether it downloads at run time. A runner that becomes a locked install does not.
    pub(super) fn downloads(&self, has_locked_install: bool) -> bool {
        let as_written: Vec<_> = self.local.words().collect();
        let is_locked = Invocation::parse(&as_written)
            .is_some_and(|runner| runner.package.is_exact() || has_locked_install);
        let is_address = |word: &&str| ["http://", "https://"].iter().any(|s| word.starts_with(s));
        let runs_an_address = self.words.first().is_some_and(|first| program_name(first) == "deno")
            && self
                .words
                .iter()
                .skip(2)
                .find(|word| !word.starts_with('-'))
                .is_some_and(is_address);
        runs_an_address
            || self.fetcher().is_some()
            || runner::split(&self.words).is_some() && !is_locked
    }

    pub(super) fn is_unpinned(&self) -> bool {
        let latest = |word: &&str| matches!(word.rsplit(['@', ':']).next(), Some("latest"));
        if self.words.iter().skip(1).any(latest) {
            return true;
        }
        let Some((ecosystem, rest)) = runner::split(&self.words) else { return false };
        let pinned = |word: &&str| Package::parse(ecosystem, word).is_ok_and(|p| p.is_exact());
        match Invocation::parse(&self.words) {
            Some(invocation) => !invocation.package.is_exact(),
            None => !rest.iter().any(pinned),
        }
    }
}

fn interpreter(command: &str) -> Option<&'static Interpreter> {
    let name = program_name(command).trim_end_matches(".exe");
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    INTERPRETERS.iter().find(|known| known.names.contains(&name))
}
