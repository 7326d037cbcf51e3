//! The variables, flags and programs that make a command run other code than it names.

use std::path::Path;

use crate::evidence::Doubt;
use crate::interpreter::family;

/// The prefixes of the variables that make a runtime load code from elsewhere.
const CODE_LOADING_VARIABLES: &[&str] = &[
    "LD_",
    "DYLD_",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONSTARTUP",
    "PYTHONUSERBASE",
    "PYTHONWARNINGS",
    "PYTHONPYCACHEPREFIX",
    "BASH_ENV",
    "RUBYOPT",
    "RUBYLIB",
    "PERL5",
    "JAVA_TOOL_OPTIONS",
];

/// Rarer ones. An addon that an allowlist has by name has always been let to set these.
const FURTHER_VARIABLES: &[&str] = &[
    "_JAVA_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "CLASSPATH",
    "NODE_COMPILE_CACHE",
    "BUN_OPTIONS",
    "PYTHONINSPECT",
    "PYTHONBREAKPOINT",
    "PYTHONPLATLIBDIR",
    "PYTHONEXECUTABLE",
    "BASH_FUNC_",
    "SHELLOPTS",
    "ZDOTDIR",
    "PERLLIB",
    "PHPRC",
    "PHP_INI_SCAN_DIR",
    "DOTNET_STARTUP_HOOKS",
    "GCONV_PATH",
    "OPENSSL_CONF",
    "OPENSSL_MODULES",
    "OPENSSL_ENGINES",
];

/// Programs that run what their arguments or a project's files name, besides the interpreters.
pub const LAUNCHERS: &[&str] = &[
    "env", "xargs", "nohup", "nice", "timeout", "setsid", "stdbuf", "sudo", "busybox", "ssh",
    "zsh", "fish", "ksh", "awk", "gawk", "mawk", "lua", "pwsh", "npx", "npm", "pnpm", "pnpx",
    "yarn", "bunx", "tsx", "ts-node", "uv", "uvx", "pipx", "poetry", "pdm", "pipenv", "hatch",
    "pixi", "conda", "go", "cargo", "dotnet", "make", "docker", "podman",
];

pub fn loads_code(variable: &str) -> bool {
    CODE_LOADING_VARIABLES.iter().any(|prefix| variable.starts_with(prefix))
}

/// As [`loads_code`], for what is admitted by a hash or by its repository.
pub fn could_load_code(variable: &str) -> bool {
    loads_code(variable) || FURTHER_VARIABLES.iter().any(|prefix| variable.starts_with(prefix))
}

/// As [`family`], for a file's real path. Debian's `sh` is a link to `dash`.
pub fn interpreter_at(real: &Path) -> Option<&'static str> {
    if real.ends_with("dash") { Some("sh") } else { family(real) }
}

/// Finds the script among an interpreter's arguments. Only words that load nothing may come first.
pub fn script_position(interpreter: &str, args: &[String]) -> Result<usize, Doubt> {
    for (position, word) in args.iter().enumerate() {
        if is_harmless(interpreter, word) {
            continue;
        }
        // Java reads further options from the file after an `@`.
        if word.starts_with(['-', '+', '@']) {
            return Err(Doubt::Flag(word.split('=').next().unwrap_or(word).to_owned()));
        }
        return Ok(position);
    }
    Err(Doubt::NoScript)
}

/// No word here takes the next one as its value.
fn is_harmless(interpreter: &str, word: &str) -> bool {
    let has_only = |letters: &str| {
        let flags = word.strip_prefix('-').unwrap_or_default();
        !flags.is_empty() && flags.chars().all(|flag| letters.contains(flag))
    };
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
    match interpreter {
        "node" | "nodejs" => {
            let switches = [
                "--no-warnings",
                "--no-deprecation",
                "--enable-source-maps",
                "--experimental-strip-types",
                "--experimental-transform-types",
                "--experimental-sqlite",
                "--use-system-ca",
            ];
            switches.contains(&word)
                || starts_with_any(&["--max-old-space-size=", "--disable-warning="])
        }
        "python" | "pypy" => has_only("uBEIsSOqPb"),
        "sh" | "bash" => has_only("eu"),
        "deno" => ["run", "-A", "-q", "--quiet"].contains(&word) || word.starts_with("--allow-"),
        "bun" => word == "run",
        "java" => word == "-jar" || starts_with_any(&["-Xmx", "-Xms", "-Xss"]),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_harmless_words_may_come_before_the_script() {
        for (line, position) in [
            ("node s.js -e x", Some(0)),
            ("node --no-warnings s.js", Some(1)),
            ("python -uB s.py", Some(1)),
            ("sh -e s.sh", Some(1)),
            ("deno run --allow-net s.ts", Some(2)),
            ("java -Xmx1g -jar s.jar", Some(2)),
            ("node -e x s.js", None),
            ("node --require=x s.js", None),
            ("node --env-file x s.js", None),
            ("node - s.js", None),
            ("python -uc x s.py", None),
            ("python -i s.py", None),
            ("python -m x", None),
            ("java @options -jar s.jar", None),
            ("node", None),
        ] {
            let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
            assert_eq!(script_position(&words[0], &words[1..]).ok(), position, "{line}");
        }
    }
}
