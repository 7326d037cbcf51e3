//! Recognises an interpreter that is given code on its command line, as in `sh -c` and `node -e`.

use crate::runner::program_name;

pub(super) const SHELLS: &[&str] =
    &["sh", "bash", "zsh", "dash", "fish", "ksh", "ash", "csh", "tcsh"];

/// The flags of one family of interpreters. Short flags can share a word, as in `-ec`.
struct Interpreter {
    names: &'static [&'static str],
    /// The letters of the short flags that take code.
    code_letters: &'static str,
    /// The letters of the short flags that take some other value.
    value_letters: &'static str,
    /// The long flags and subcommands that take code.
    code_words: &'static [&'static str],
    /// Further flags whose value is the next word, which is therefore not the script.
    value_words: &'static [&'static str],
}

/// What one of an interpreter's arguments is.
enum Argument {
    /// A flag or a subcommand that takes code.
    TakesCode,
    /// A flag that takes the next word as its value.
    TakesNextWord,
    OtherOption,
    /// The script. The arguments after it are the script's own.
    Script,
}

const INTERPRETERS: &[Interpreter] = &[
    Interpreter {
        names: SHELLS,
        code_letters: "c",
        value_letters: "oO",
        code_words: &["--command"],
        value_words: &["+o", "+O", "--rcfile", "--init-file"],
    },
    Interpreter {
        names: &["python", "pypy"],
        code_letters: "c",
        value_letters: "WX",
        code_words: &[],
        value_words: &[],
    },
    Interpreter {
        names: &["node", "nodejs", "bun", "deno"],
        code_letters: "ep",
        value_letters: "",
        code_words: &["--eval", "--print", "eval"],
        value_words: &["-r", "--require", "--import", "--input-type", "--loader", "--title", "-C"],
    },
    Interpreter {
        names: &["perl", "ruby", "lua"],
        code_letters: "eE",
        value_letters: "",
        code_words: &[],
        value_words: &["-I", "-r"],
    },
    Interpreter {
        names: &["php"],
        code_letters: "r",
        value_letters: "",
        code_words: &[],
        value_words: &["-d", "-c"],
    },
    Interpreter {
        names: &["npx"],
        code_letters: "c",
        value_letters: "",
        code_words: &["--call"],
        value_words: &["-p", "--package"],
    },
    Interpreter {
        names: &["pwsh", "powershell", "cmd"],
        code_letters: "",
        value_letters: "",
        code_words: &["-c", "-Command", "-EncodedCommand", "/c", "/C"],
        value_words: &[],
    },
];

pub(super) fn is_interpreter(program: &str) -> bool {
    Interpreter::of(program).is_some()
}

/// Whether the program is an interpreter, and these arguments give it code rather than a file.
pub(super) fn runs_inline_code(program: &str, arguments: &[&str]) -> bool {
    let Some(interpreter) = Interpreter::of(program) else { return false };
    // Python's `-m MODULE` stands in for the script. To a shell, `-m` is just one more flag.
    let can_run_module =
        interpreter.code_letters == "c" && !SHELLS.contains(&program_name(program));
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        if can_run_module && argument.starts_with("-m") {
            return false;
        }
        match interpreter.classify(argument) {
            Argument::TakesCode => return true,
            Argument::Script => return false,
            Argument::TakesNextWord => {
                arguments.next();
            }
            Argument::OtherOption => {}
        }
    }
    false
}

impl Interpreter {
    /// Looks a program up by its name, without a version or `.exe`.
    fn of(program: &str) -> Option<&'static Self> {
        let name = program_name(program).trim_end_matches(".exe");
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        INTERPRETERS.iter().find(|interpreter| interpreter.names.contains(&name))
    }

    fn classify(&self, argument: &str) -> Argument {
        let (short_flags, rest) = self.split_short_flags(argument);
        if short_flags.contains(|letter| self.code_letters.contains(letter)) {
            return Argument::TakesCode;
        }
        let ends_in_value_letter = rest.len() == 1 && self.value_letters.contains(rest);
        if ends_in_value_letter || self.value_words.contains(&argument) {
            return Argument::TakesNextWord;
        }
        let without_value = argument.split('=').next().unwrap_or_default();
        if self.code_words.contains(&without_value) {
            return Argument::TakesCode;
        }
        // A number is taken for the value of an unknown flag, as in `--max-old-space-size 99`.
        if argument.starts_with(['-', '+']) || argument.parse::<u64>().is_ok() {
            return Argument::OtherOption;
        }
        Argument::Script
    }

    /// Splits `-euo` into `eu` and `o`: the leading letters that are all flags, and the rest. The
    /// rest starts at any letter that takes a value, since what follows that letter is its value.
    fn split_short_flags<'a>(&self, argument: &'a str) -> (&'a str, &'a str) {
        let letters = argument.strip_prefix('-').unwrap_or_default();
        let ends_flags = |c: char| !c.is_ascii_alphabetic() || self.value_letters.contains(c);
        letters.split_at(letters.find(ends_flags).unwrap_or(letters.len()))
    }
}
