//! The types in which the filters are written.

use libc::c_long;

/// Makes a call fail as forbidden.
pub(super) const DENY: Action = Action::Refuse(libc::EPERM);
/// Makes a call look missing from the kernel, so that a program falls back to an older call.
pub(super) const NOT_IMPLEMENTED: Action = Action::Refuse(libc::ENOSYS);
/// Makes a call report success and do nothing.
pub(super) const FAKE_SUCCESS: Action = Action::Refuse(0);

/// One rule for one system call. Among the rules for a call, the first rule whose conditions all
/// hold decides.
#[derive(Debug, Clone)]
pub(super) struct Rule {
    pub(super) call: c_long,
    pub(super) conditions: Vec<Condition>,
    pub(super) action: Action,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Allow,
    /// The call does not run, and returns this error number.
    Refuse(i32),
    AskKeeper,
}

/// A condition on one argument of a call. The first field is the argument's index, from 0.
///
/// A condition reads only the argument's low 32 bits, as the kernel does for every argument that
/// is tested here. If all 64 bits were compared, a program could evade a rule by setting a high
/// bit.
#[derive(Debug, Clone, Copy)]
pub(super) enum Condition {
    /// `Is(index, value)` holds if `argument == value`.
    Is(u32, u32),
    /// `HasAnyBit(index, bits)` holds if `argument & bits != 0`.
    HasAnyBit(u32, u32),
    /// `MaskedIs(index, mask, value)` holds if `argument & mask == value`.
    MaskedIs(u32, u32, u32),
}

#[derive(Default)]
pub(super) struct RuleList(Vec<Rule>);

impl RuleList {
    /// Adds a rule without conditions for each of `calls`.
    pub(super) fn always(&mut self, action: Action, calls: &[c_long]) {
        for &call in calls {
            self.when(call, &[], action);
        }
    }

    pub(super) fn when(&mut self, call: c_long, conditions: &[Condition], action: Action) {
        self.0.push(Rule { call, conditions: conditions.to_vec(), action });
    }

    pub(super) fn into_vec(self) -> Vec<Rule> {
        self.0
    }
}
