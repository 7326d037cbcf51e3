//! Compiles rules to classic BPF. `seccompiler` cannot: it has no action that asks a
//! supervisor, and one filter of its making has a single action for every match.

use std::collections::BTreeMap;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET};
use libc::{BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

#[cfg(target_arch = "x86_64")]
const NATIVE_ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const NATIVE_ARCHITECTURE: u32 = 0xC000_00B7;

/// The first call that the rules were not written against. It and all later ones, x32's
/// included, never pass. To a server they look unimplemented, which programs cope with.
const FIRST_UNKNOWN_CALL: u32 = 463;

// Offsets in `struct seccomp_data`.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const ARGUMENTS: u32 = 16;

/// What becomes of a call that no rule decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Otherwise {
    Allow,
    Refuse,
}

/// The first rule of a call whose tests all hold decides.
#[derive(Debug, Clone)]
pub(super) struct Rule {
    pub(super) call: c_long,
    pub(super) when: Vec<Test>,
    pub(super) then: Action,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Allow,
    Refuse(i32),
    AskKeeper,
}

/// A test of the argument with this index. Only its low 32 bits are read, as the kernel does
/// for every argument tested here; testing all 64 would let a set high bit slip past a rule.
#[derive(Debug, Clone, Copy)]
pub(super) enum Test {
    Is(u32, u32),
    HasAnyBit(u32, u32),
    /// Index, mask and value.
    MaskedIs(u32, u32, u32),
}

pub(super) const fn refusal(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno.unsigned_abs()
}

/// `ask_keeper` is the filter's return value for [`Action::AskKeeper`].
pub(super) fn compile(rules: &[Rule], otherwise: Otherwise, ask_keeper: u32) -> Vec<sock_filter> {
    let (undecided, unknown) = match otherwise {
        Otherwise::Allow => (libc::SECCOMP_RET_ALLOW, refusal(libc::ENOSYS)),
        Otherwise::Refuse => (refusal(libc::EPERM), refusal(libc::EPERM)),
    };
    let mut by_call = BTreeMap::<u32, Vec<&Rule>>::new();
    for rule in rules {
        by_call.entry(rule.call as u32).or_default().push(rule);
    }
    // Runs of neighbouring calls with the same code, by their first number.
    let mut runs: Vec<(u32, Vec<sock_filter>)> = Vec::new();
    for call in 0..FIRST_UNKNOWN_CALL {
        let rules = by_call.get(&call).map_or(&[][..], Vec::as_slice);
        let code = decide(rules, undecided, ask_keeper);
        if runs.last().is_none_or(|(_, last)| !same_verdict(last, &code)) {
            runs.push((call, code));
        }
    }
    runs.push((FIRST_UNKNOWN_CALL, vec![verdict(unknown)]));

    let mut program = vec![
        load(ARCHITECTURE),
        jump(BPF_JEQ, NATIVE_ARCHITECTURE, 1, 0),
        verdict(libc::SECCOMP_RET_KILL_PROCESS),
        load(NUMBER),
    ];
    program.extend(search(&runs));
    program
}

fn same_verdict(one: &[sock_filter], other: &[sock_filter]) -> bool {
    matches!((one, other), ([one], [other]) if one.k == other.k)
}

/// A binary search: the kernel runs the filter on every call number when it is loaded.
fn search(runs: &[(u32, Vec<sock_filter>)]) -> Vec<sock_filter> {
    if let [(_, only)] = runs {
        return only.clone();
    }
    let (lower, upper) = runs.split_at(runs.len() / 2);
    let (pivot, lower) = (upper[0].0, search(lower));
    let branch = match u8::try_from(lower.len()) {
        Ok(length) => vec![jump(BPF_JGE, pivot, length, 0)],
        Err(_) => vec![jump(BPF_JGE, pivot, 0, 1), jump(BPF_JA, lower.len() as u32, 0, 0)],
    };
    [branch, lower, search(upper)].concat()
}

fn decide(rules: &[&Rule], undecided: u32, ask_keeper: u32) -> Vec<sock_filter> {
    let mut code = Vec::new();
    for rule in rules {
        let mut block = vec![verdict(match rule.then {
            Action::Allow => libc::SECCOMP_RET_ALLOW,
            Action::Refuse(errno) => refusal(errno),
            Action::AskKeeper => ask_keeper,
        })];
        for test in rule.when.iter().rev() {
            block.splice(0..0, check(*test, block.len() as u8));
        }
        code.extend(block);
        if rule.when.is_empty() {
            return code;
        }
    }
    code.push(verdict(undecided));
    code
}

/// Goes on if the test holds, and otherwise skips `rest` instructions.
fn check(test: Test, rest: u8) -> Vec<sock_filter> {
    let argument = |index: u32| load(ARGUMENTS + 8 * index);
    match test {
        Test::Is(index, value) => vec![argument(index), jump(BPF_JEQ, value, 0, rest)],
        Test::HasAnyBit(index, bits) => vec![argument(index), jump(BPF_JSET, bits, 0, rest)],
        Test::MaskedIs(index, mask, value) => {
            vec![argument(index), statement(BPF_ALU | BPF_AND, mask), jump(BPF_JEQ, value, 0, rest)]
        }
    }
}

fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn verdict(value: u32) -> sock_filter {
    statement(BPF_RET, value)
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn jump(condition: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | condition) as u16, jt, jf, k }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Network;
    use crate::linux::seccomp::{allowlist, rules};

    const ASK: u32 = libc::SECCOMP_RET_USER_NOTIF;

    fn run(program: &[sock_filter], architecture: u32, call: u32, arguments: [u32; 6]) -> u32 {
        let (mut at, mut value) = (0, 0);
        loop {
            let sock_filter { code, jt, jf, k } = program[at];
            let branch = |taken: bool| usize::from(if taken { jt } else { jf });
            at += 1;
            match u32::from(code) {
                BPF_RET => return k,
                code if code == BPF_LD | BPF_ABS && k == NUMBER => value = call,
                code if code == BPF_LD | BPF_ABS && k == ARCHITECTURE => value = architecture,
                code if code == BPF_LD | BPF_ABS => value = arguments[(k - ARGUMENTS) as usize / 8],
                code if code == BPF_ALU | BPF_AND => value &= k,
                code if code == BPF_JMP | BPF_JA => at += k as usize,
                code if code == BPF_JMP | BPF_JEQ => at += branch(value == k),
                code if code == BPF_JMP | BPF_JGE => at += branch(value >= k),
                code if code == BPF_JMP | BPF_JSET => at += branch(value & k != 0),
                other => panic!("unexpected instruction {other:#x}"),
            }
        }
    }

    fn first_match(rules: &[Rule], call: u32, arguments: [u32; 6]) -> Option<usize> {
        let holds = |test: &Test| match *test {
            Test::Is(index, value) => arguments[index as usize] == value,
            Test::HasAnyBit(index, bits) => arguments[index as usize] & bits != 0,
            Test::MaskedIs(index, mask, value) => arguments[index as usize] & mask == value,
        };
        rules.iter().position(|rule| rule.call as u32 == call && rule.when.iter().all(holds))
    }

    /// Arguments that meet a rule's tests, with `rest` wherever it has none.
    fn meeting(rule: &Rule, rest: u32) -> [u32; 6] {
        let mut arguments = [rest; 6];
        for test in &rule.when {
            let (Test::Is(index, value) | Test::MaskedIs(index, _, value)) = *test else {
                let Test::HasAnyBit(index, bits) = *test else { continue };
                arguments[index as usize] = rest | 1 << bits.trailing_zeros();
                continue;
            };
            let mask = if let Test::MaskedIs(_, mask, _) = *test { mask } else { u32::MAX };
            arguments[index as usize] = arguments[index as usize] & !mask | value;
        }
        arguments
    }

    #[test]
    fn the_program_decides_as_the_rules_say_and_no_rule_is_dead() {
        let kinds =
            [(Network::None, false, 1), (Network::Relayed, true, 2), (Network::Full, true, 10)];
        let servers = kinds.map(|(network, observed, abi)| {
            let confinement = crate::Confinement { network, observed, ..Default::default() };
            (rules::for_servers(&confinement, true, abi, 4242), Otherwise::Allow)
        });
        let oracles = (allowlist::for_oracles(4242, Some([7, 8, 9])), Otherwise::Refuse);
        for (rules, otherwise) in servers.into_iter().chain([oracles]) {
            let program = compile(&rules, otherwise, ASK);
            let undecided = match otherwise {
                Otherwise::Allow => Action::Allow,
                Otherwise::Refuse => Action::Refuse(libc::EPERM),
            };
            let mut reached = vec![false; rules.len()];
            let samples: Vec<_> = rules
                .iter()
                .flat_map(|rule| [0, 0x4000_0000, 2].map(|rest| meeting(rule, rest)))
                .collect();
            for call in 0..FIRST_UNKNOWN_CALL {
                for &arguments in &samples {
                    let decided = first_match(&rules, call, arguments);
                    decided.inspect(|index| reached[*index] = true);
                    let expected = match decided.map_or(undecided, |index| rules[index].then) {
                        Action::Allow => libc::SECCOMP_RET_ALLOW,
                        Action::Refuse(errno) => refusal(errno),
                        Action::AskKeeper => ASK,
                    };
                    assert_eq!(run(&program, NATIVE_ARCHITECTURE, call, arguments), expected);
                }
            }
            let dead: Vec<_> = rules.iter().zip(reached).filter(|(_, hit)| !hit).collect();
            assert!(dead.is_empty(), "{dead:?}");
        }
    }

    #[test]
    fn unknown_calls_and_foreign_architectures_never_pass() {
        let program = compile(&[], Otherwise::Allow, ASK);
        let x32_read = 0x4000_0000;
        for call in [FIRST_UNKNOWN_CALL, x32_read, u32::MAX] {
            assert_eq!(run(&program, NATIVE_ARCHITECTURE, call, [0; 6]), refusal(libc::ENOSYS));
        }
        let i386 = 0x4000_0003;
        assert_eq!(run(&program, i386, 0, [0; 6]), libc::SECCOMP_RET_KILL_PROCESS);
        assert_eq!(run(&program, NATIVE_ARCHITECTURE, 0, [0; 6]), libc::SECCOMP_RET_ALLOW);
    }
}
