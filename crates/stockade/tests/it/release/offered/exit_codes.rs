//! Each documented exit status, by a command that ends with it. The other scenarios note the status
//! of the checks that fail in them.

use super::scenario::Scenario;

#[test]
fn no_exit_status_has_changed() {
    let mut s = Scenario::new();
    s.w.write("~/project/notes.txt", "not a program");

    for (label, line) in [
        ("help (success)", "help addon"),
        ("-h (success)", "-h"),
        ("--version (success)", "--version"),
        ("man (success)", "man"),
        ("completions (success)", "completions bash"),
        ("addon info (failure)", "addon info absent"),
        ("addon add (refusal, as nobody agreed)", "addon add --name mock -- MOCK"),
        ("config set (failure, for a bad value)", "config set addons.policy absent"),
        ("call (failure, for an unknown tool)", "call absent__tool"),
        ("oracle run (the answer 1)", "oracle run file.non-empty notes.txt"),
        ("oracle run (the answer 0)", "oracle run format.is-pdf notes.txt"),
        ("oracle run (no answer)", "oracle run pdf.truncated notes.txt"),
        ("stockade (wrong usage, with no command)", ""),
        ("stockade (wrong usage, with an unknown command)", "no-such-command"),
        ("addon list (wrong usage, with an unknown flag)", "addon list --no-such-flag"),
        ("addon info (wrong usage, with no argument)", "addon info"),
        ("ask (wrong usage, with no source)", "ask notes.txt file.non-empty"),
        ("plugin fire (wrong usage, with an unknown hook)", "plugin fire no_such_hook"),
        ("secret set (wrong usage, with the value as an argument)", "secret set KEY made-up"),
        ("run (the command succeeds)", "run -- true"),
        ("run (the command exits with 42)", "run sh -c 'exit 42'"),
        ("run (the command ends by SIGTERM)", "run -- sh -c 'kill -TERM $$'"),
        ("run (Stockade fails)", "run --secret ABSENT -- true"),
        ("run (the command cannot be executed)", "run -- ./notes.txt"),
        ("run (the command is not found)", "run -- no-such-program"),
    ] {
        s.run(label, line);
    }

    s.step("addon add (declined at the prompt)");
    let declined = s.w.run_answering("addon add --name mock -- MOCK", "n");
    s.note_exit_status(&declined);

    s.step("serve (its input ends)");
    let status = s.w.serve("").close();
    s.note(format!("exits with {}", status.unwrap()));

    s.check_against_releases("exit_codes");
}
