//! Chooses this executable's role, and lists the trials.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::RwLock;

use libtest_mimic::{Arguments, Trial};
use stockade_sandbox::{NamespaceChoice, Namespaces, Support};

use crate::fixture::Fixture;
use crate::{cases, program, systems};

/// The newest ABI for each way in which Stockade makes up for what an older Landlock lacks.
const DISTINCT_ABIS: [u32; 4] = [1, 2, 5, 8];

/// A case that must run alone locks this for writing. A poisoned lock still holds.
static RUNNING_CASES: RwLock<()> = RwLock::new(());

pub(crate) fn main() -> ExitCode {
    stockade_sandbox::become_keeper_if_asked();
    let argv: Vec<String> = std::env::args().collect();
    if argv[0] == program::NAME {
        return program::main(&argv[1..]);
    }
    if argv.get(1).is_some_and(|flag| flag == systems::FLAG) {
        return systems::main(&argv[2], &argv[3..]);
    }
    let arguments = Arguments::from_args();
    let trials = trials();
    // By default an empty selection passes, since `cargo test --workspace FILTER` also gives this
    // harness the filters that are meant for other crates.
    if std::env::var_os("STOCKADE_FAIL_IF_NO_TESTS").is_some_and(|value| value == "1") {
        let selects_a_test = trials.iter().any(|trial| !arguments.is_filtered_out(trial));
        let filter = arguments.filter.as_deref().unwrap_or_default();
        assert!(
            selects_a_test,
            "no test is selected (filter `{filter}`, skip {:?})",
            arguments.skip
        );
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn trials() -> Vec<Trial> {
    let abis = abis_to_test();
    let mut trials = Vec::new();
    if let Some(expected) = abi_from_variable("STOCKADE_EXPECTED_LANDLOCK_ABI") {
        trials.push(Trial::test("the_kernel_offers_the_expected_landlock_abi", move || {
            assert_kernel_offers(expected);
            Ok(())
        }));
    }
    let newest = *abis.last().unwrap();
    if let Ok(expected) = std::env::var("STOCKADE_EXPECTED_NAMESPACES") {
        trials.push(Trial::test("the_machine_offers_the_expected_namespaces", move || {
            assert_eq!(format!("{:?}", maker_of_namespaces(newest)).to_lowercase(), expected);
            Ok(())
        }));
    }
    for &(name, case) in cases::AT_EACH_ABI {
        let abis = abis.clone();
        trials.push(Trial::test(name, move || {
            let _shared = RUNNING_CASES.read();
            for abi in abis {
                run_case(case, abi);
            }
            Ok(())
        }));
    }
    for (alone, abis) in [(cases::ALONE_AT_EACH_ABI, abis), (cases::ALONE_AT_ONE_ABI, vec![newest])]
    {
        for &(name, case) in alone {
            let abis = abis.clone();
            trials.push(Trial::test(name, move || {
                let _exclusive = RUNNING_CASES.write();
                for abi in abis {
                    run_case(case, abi);
                }
                Ok(())
            }));
        }
    }
    if rustix::process::geteuid().is_root() {
        trials.push(Trial::test("all_hold_for_an_ordinary_user", || {
            rerun_as_ordinary_user();
            Ok(())
        }));
    }
    trials
}

fn run_case(case: fn(&Fixture), abi: u32) {
    for namespaces in namespaces_to_test(abi) {
        case(&Fixture::new(abi, namespaces));
    }
}

/// Returns the ABI that `STOCKADE_LANDLOCK_ABI` asks for, or else the distinct ABIs of this kernel.
/// ABI 0 stands for `bwrap`, which is tested only on request or on a kernel without Landlock.
fn abis_to_test() -> Vec<u32> {
    let requested = abi_from_variable("STOCKADE_LANDLOCK_ABI");
    let newest = Support::query(requested).landlock_abi;
    let older = DISTINCT_ABIS.into_iter().filter(|abi| requested.is_none() && *abi < newest);
    older.chain([newest]).collect()
}

/// Returns who makes the namespaces in this run.
fn maker_of_namespaces(abi: u32) -> Namespaces {
    let choice = match std::env::var("STOCKADE_NAMESPACES").as_deref() {
        Ok("off") => NamespaceChoice::Only(Namespaces::None),
        Ok("bwrap") => NamespaceChoice::Only(Namespaces::Bubblewrap),
        _ => NamespaceChoice::Any,
    };
    Support::probe(Some(abi), choice).namespaces
}

/// Returns the namespaces that this run can have, and then none unless the variable chose one kind.
fn namespaces_to_test(abi: u32) -> Vec<Namespaces> {
    let mut kinds = vec![maker_of_namespaces(abi)];
    if std::env::var_os("STOCKADE_NAMESPACES").is_none() {
        kinds.push(Namespaces::None);
    }
    kinds.dedup();
    kinds
}

/// The cases run only at the ABIs that the kernel has. Without this check, a run on a weaker kernel
/// would pass with less coverage.
fn assert_kernel_offers(expected: u32) {
    let offered = Support::query(None).landlock_abi;
    assert!(
        offered >= expected,
        "this kernel offers Landlock ABI {offered}, but STOCKADE_EXPECTED_LANDLOCK_ABI is {expected}"
    );
}

fn abi_from_variable(name: &str) -> Option<u32> {
    let value = std::env::var(name).ok()?;
    match value.parse() {
        Ok(abi) => Some(abi),
        Err(_) => panic!("{name} must be a number, and is `{value}`"),
    }
}

fn rerun_as_ordinary_user() {
    // No other test has this user, whose limit on processes the cases here use up.
    const UNUSED_ID: u32 = 54320;
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::chown(&folder, Some(UNUSED_ID), Some(UNUSED_ID)).unwrap();
    let copy = folder.path().join("kernel-tests");
    // Another process makes the copy. If this process had the copy open for writing, a fork in
    // another test could inherit the descriptor, and the copy could then not be executed.
    let status = Command::new("cp").arg(std::env::current_exe().unwrap()).arg(&copy).status();
    assert!(status.unwrap().success());
    let mut command = Command::new(copy);
    let output = command.uid(UNUSED_ID).gid(UNUSED_ID).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
