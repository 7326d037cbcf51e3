//! Compiles rules to classic BPF. The `seccompiler` crate cannot do this job: that crate has no
//! action that asks a supervisor, and gives every match in a filter the same action.

use std::collections::BTreeMap;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET};
use libc::{BPF_LD, BPF_RET, BPF_W, sock_filter};

use super::rule_list::{Action, Condition, Rule};

#[cfg(target_arch = "x86_64")]
const NATIVE_ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const NATIVE_ARCHITECTURE: u32 = 0xC000_00B7;

/// The number of the first call that is newer than the rules. No call from this number up ever
/// passes, which also shuts out the x32 calls. Under [`DefaultAction::Allow`] such a call looks
/// unimplemented, which programs cope with.
const FIRST_UNKNOWN_CALL: u32 = 463;

// These are the offsets of the fields of `struct seccomp_data`.
const CALL_OFFSET: u32 = 0;
const ARCHITECTURE_OFFSET: u32 = 4;
const ARGUMENTS_OFFSET: u32 = 16;
const ARGUMENT_BYTES: u32 = 8;

/// What happens to a call that no rule decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DefaultAction {
    Allow,
    Refuse,
}

/// The values that a filter returns to the kernel, where the rules leave a choice.
#[derive(Clone, Copy)]
struct Verdicts {
    undecided: u32,
    unknown_call: u32,
    ask_keeper: u32,
}

/// Consecutive call numbers that share their code. A range ends where the next range starts.
struct CallRange {
    first_call: u32,
    code: Vec<sock_filter>,
}

/// Returns the verdict that makes a call fail with `errno`.
pub(super) const fn refusal(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno.unsigned_abs()
}

/// Compiles a filter. `ask_keeper` is the verdict for [`Action::AskKeeper`].
pub(super) fn compile(rules: &[Rule], default: DefaultAction, ask_keeper: u32) -> Vec<sock_filter> {
    let verdicts = match default {
        DefaultAction::Allow => Verdicts {
            undecided: libc::SECCOMP_RET_ALLOW,
            unknown_call: refusal(libc::ENOSYS),
            ask_keeper,
        },
        DefaultAction::Refuse => Verdicts {
            undecided: refusal(libc::EPERM),
            unknown_call: refusal(libc::EPERM),
            ask_keeper,
        },
    };
    let mut filter = vec![
        load(ARCHITECTURE_OFFSET),
        jump(BPF_JEQ, NATIVE_ARCHITECTURE, 1, 0),
        verdict(libc::SECCOMP_RET_KILL_PROCESS),
        load(CALL_OFFSET),
    ];
    filter.extend(compile_search(&call_ranges(rules, verdicts)));
    filter
}

/// Compiles the rules of each call, and merges neighbouring calls that have the same fixed verdict.
fn call_ranges(rules: &[Rule], verdicts: Verdicts) -> Vec<CallRange> {
    let mut rules_by_call = BTreeMap::<u32, Vec<&Rule>>::new();
    for rule in rules {
        rules_by_call.entry(rule.call as u32).or_default().push(rule);
    }
    let mut ranges: Vec<CallRange> = Vec::new();
    for call in 0..FIRST_UNKNOWN_CALL {
        let rules_of_call = rules_by_call.remove(&call).unwrap_or_default();
        let code = compile_call(&rules_of_call, verdicts);
        let extends_last_range =
            ranges.last().is_some_and(|last| is_same_fixed_verdict(&last.code, &code));
        if !extends_last_range {
            ranges.push(CallRange { first_call: call, code });
        }
    }
    let code = vec![verdict(verdicts.unknown_call)];
    ranges.push(CallRange { first_call: FIRST_UNKNOWN_CALL, code });
    ranges
}

/// Returns whether both pieces of code are one instruction that returns the same verdict.
fn is_same_fixed_verdict(left: &[sock_filter], right: &[sock_filter]) -> bool {
    match (left, right) {
        ([left], [right]) => left.k == right.k,
        _ => false,
    }
}

/// Compiles a binary search for the range of the call number. A linear search would slow each
/// launch, because the kernel runs a new filter once for every call number.
fn compile_search(ranges: &[CallRange]) -> Vec<sock_filter> {
    if let [only] = ranges {
        return only.code.clone();
    }
    let (lower, upper) = ranges.split_at(ranges.len() / 2);
    let pivot = upper[0].first_call;
    let lower_code = compile_search(lower);
    let skip_lower_code = match u8::try_from(lower_code.len()) {
        Ok(length) => vec![jump(BPF_JGE, pivot, length, 0)],
        // A conditional jump can skip at most 255 instructions, and BPF_JA can skip any number.
        Err(_) => vec![jump(BPF_JGE, pivot, 0, 1), jump(BPF_JA, lower_code.len() as u32, 0, 0)],
    };
    [skip_lower_code, lower_code, compile_search(upper)].concat()
}

/// Compiles the rules of one call, in their order.
fn compile_call(rules: &[&Rule], verdicts: Verdicts) -> Vec<sock_filter> {
    let mut code = Vec::new();
    for rule in rules {
        code.extend(compile_rule(rule, verdicts));
        if rule.conditions.is_empty() {
            // This rule always decides, so no later code could be reached.
            return code;
        }
    }
    code.push(verdict(verdicts.undecided));
    code
}

/// Compiles code that returns the rule's verdict if every condition holds, and otherwise goes on to
/// the instruction after the code.
fn compile_rule(rule: &Rule, verdicts: Verdicts) -> Vec<sock_filter> {
    let value = match rule.action {
        Action::Allow => libc::SECCOMP_RET_ALLOW,
        Action::Refuse(errno) => refusal(errno),
        Action::AskKeeper => verdicts.ask_keeper,
    };
    // The code is built from its end, because each condition needs the length of what follows.
    let mut code = vec![verdict(value)];
    for condition in rule.conditions.iter().rev() {
        let mut with_condition = compile_condition(*condition, code.len() as u8);
        with_condition.append(&mut code);
        code = with_condition;
    }
    code
}

/// Compiles code that goes on if the condition holds, and otherwise skips `skip` instructions.
fn compile_condition(condition: Condition, skip: u8) -> Vec<sock_filter> {
    match condition {
        Condition::Is(index, value) => vec![load_argument(index), jump(BPF_JEQ, value, 0, skip)],
        Condition::HasAnyBit(index, bits) => {
            vec![load_argument(index), jump(BPF_JSET, bits, 0, skip)]
        }
        Condition::MaskedIs(index, mask, value) => vec![
            load_argument(index),
            statement(BPF_ALU | BPF_AND, mask),
            jump(BPF_JEQ, value, 0, skip),
        ],
    }
}

/// Loads the low 32 bits of an argument, which come first on a little-endian machine.
fn load_argument(index: u32) -> sock_filter {
    load(ARGUMENTS_OFFSET + ARGUMENT_BYTES * index)
}

fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn verdict(value: u32) -> sock_filter {
    statement(BPF_RET, value)
}

fn statement(code: u32, operand: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k: operand }
}

fn jump(comparison: u32, operand: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    let code = (BPF_JMP | comparison) as u16;
    sock_filter { code, jt: skip_if_true, jf: skip_if_false, k: operand }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::Layout;
    use crate::linux::duties::Duties;
    use crate::linux::seccomp::allowlist::{self, ExecToken};
    use crate::linux::seccomp::rules::{self, ProcessIds};
    use crate::{Backend, Confinement, Namespaces, Network, Support};

    const ASK_KEEPER: u32 = libc::SECCOMP_RET_USER_NOTIF;
    const OWN_PID: u32 = 4242;

    /// Interprets a filter as the kernel would, and returns the verdict.
    fn run(filter: &[sock_filter], architecture: u32, call: u32, arguments: [u32; 6]) -> u32 {
        const LOAD: u32 = BPF_LD | BPF_W | BPF_ABS;
        const AND: u32 = BPF_ALU | BPF_AND;
        const JUMP: u32 = BPF_JMP | BPF_JA;
        const JUMP_IF_EQUAL: u32 = BPF_JMP | BPF_JEQ;
        const JUMP_IF_AT_LEAST: u32 = BPF_JMP | BPF_JGE;
        const JUMP_IF_ANY_BIT: u32 = BPF_JMP | BPF_JSET;

        let field_at = |offset: u32| match offset {
            CALL_OFFSET => call,
            ARCHITECTURE_OFFSET => architecture,
            _ => arguments[((offset - ARGUMENTS_OFFSET) / ARGUMENT_BYTES) as usize],
        };
        let mut next = 0;
        let mut accumulator = 0;
        loop {
            let sock_filter { code, jt, jf, k: operand } = filter[next];
            let skipped = |holds: bool| usize::from(if holds { jt } else { jf });
            next += 1;
            match u32::from(code) {
                BPF_RET => return operand,
                LOAD => accumulator = field_at(operand),
                AND => accumulator &= operand,
                JUMP => next += operand as usize,
                JUMP_IF_EQUAL => next += skipped(accumulator == operand),
                JUMP_IF_AT_LEAST => next += skipped(accumulator >= operand),
                JUMP_IF_ANY_BIT => next += skipped(accumulator & operand != 0),
                other => panic!("unexpected instruction {other:#x}"),
            }
        }
    }

    /// Returns the index of the rule that decides a call.
    fn deciding_rule(rules: &[Rule], call: u32, arguments: [u32; 6]) -> Option<usize> {
        let holds = |condition: &Condition| match *condition {
            Condition::Is(index, value) => arguments[index as usize] == value,
            Condition::HasAnyBit(index, bits) => arguments[index as usize] & bits != 0,
            Condition::MaskedIs(index, mask, value) => arguments[index as usize] & mask == value,
        };
        rules.iter().position(|rule| rule.call as u32 == call && rule.conditions.iter().all(holds))
    }

    /// Returns arguments that meet a rule's conditions. All other bits come from `filler`.
    fn arguments_meeting(rule: &Rule, filler: u32) -> [u32; 6] {
        let mut arguments = [filler; 6];
        for condition in &rule.conditions {
            match *condition {
                Condition::Is(index, value) => arguments[index as usize] = value,
                Condition::HasAnyBit(index, bits) => {
                    let lowest_bit = 1 << bits.trailing_zeros();
                    arguments[index as usize] = filler | lowest_bit;
                }
                Condition::MaskedIs(index, mask, value) => {
                    arguments[index as usize] = (arguments[index as usize] & !mask) | value;
                }
            }
        }
        arguments
    }

    fn assert_compiles_faithfully_with_no_dead_rule(rules: &[Rule], default: DefaultAction) {
        let filter = compile(rules, default, ASK_KEEPER);
        let default_action = match default {
            DefaultAction::Allow => Action::Allow,
            DefaultAction::Refuse => Action::Refuse(libc::EPERM),
        };
        let samples: Vec<_> = rules
            .iter()
            .flat_map(|rule| [0, 0x4000_0000, 2].map(|filler| arguments_meeting(rule, filler)))
            .collect();

        let mut has_decided = vec![false; rules.len()];
        for call in 0..FIRST_UNKNOWN_CALL {
            for &arguments in &samples {
                let mut action = default_action;
                if let Some(index) = deciding_rule(rules, call, arguments) {
                    has_decided[index] = true;
                    action = rules[index].action;
                }
                let expected = match action {
                    Action::Allow => libc::SECCOMP_RET_ALLOW,
                    Action::Refuse(errno) => refusal(errno),
                    Action::AskKeeper => ASK_KEEPER,
                };
                assert_eq!(run(&filter, NATIVE_ARCHITECTURE, call, arguments), expected);
            }
        }
        for (rule, has_decided) in rules.iter().zip(has_decided) {
            assert!(has_decided, "dead rule: {rule:?}");
        }
    }

    #[test]
    fn the_program_decides_as_the_rules_say_and_no_rule_is_dead() {
        let variants = [
            (Network::None, false, 1, Namespaces::None),
            (Network::Relayed, true, 2, Namespaces::None),
            (Network::Relayed, false, 2, Namespaces::Stockade),
            (Network::Full, true, 10, Namespaces::Stockade),
        ];
        for (network, watches_paths, landlock_abi, namespaces) in variants {
            let confinement = Confinement { network, watches_paths, ..Confinement::default() };
            let backend = Backend::Landlock;
            let support = Support {
                backend,
                landlock_abi,
                seccomp: true,
                listener: true,
                copies_descriptors: true,
                namespaces,
            };
            let duties = Duties::new(&confinement, support, Layout::new(&confinement, support));
            let ids = ProcessIds { own: OWN_PID, parent: OWN_PID - 1 };
            let rules = rules::for_program(&confinement, &duties, ids);
            assert_compiles_faithfully_with_no_dead_rule(&rules, DefaultAction::Allow);
        }
        let rules = allowlist::for_oracle(OWN_PID, Some(ExecToken([7, 8, 9])));
        assert_compiles_faithfully_with_no_dead_rule(&rules, DefaultAction::Refuse);
    }

    #[test]
    fn unknown_calls_and_foreign_architectures_never_pass() {
        let filter = compile(&[], DefaultAction::Allow, ASK_KEEPER);
        let x32_read = 0x4000_0000;
        for call in [FIRST_UNKNOWN_CALL, x32_read, u32::MAX] {
            assert_eq!(run(&filter, NATIVE_ARCHITECTURE, call, [0; 6]), refusal(libc::ENOSYS));
        }
        let i386 = 0x4000_0003;
        assert_eq!(run(&filter, i386, 0, [0; 6]), libc::SECCOMP_RET_KILL_PROCESS);
        assert_eq!(run(&filter, NATIVE_ARCHITECTURE, 0, [0; 6]), libc::SECCOMP_RET_ALLOW);
    }
}
