//! Finds out who can make namespaces on this machine.

use std::io;
use std::sync::OnceLock;

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};

use super::inner::{UserNamespace, fork_into_namespaces};
use super::plan::MountPlan;
use super::{loopback, mount};
use crate::layout::Layout;
use crate::linux::bubblewrap;
use crate::syscall::checked;
use crate::{Confinement, NamespaceChoice, Namespaces, Support};

/// Returns the namespaces that a launch would get.
pub(crate) fn probe(choice: NamespaceChoice) -> Namespaces {
    static CAN_MAKE_OWN: OnceLock<bool> = OnceLock::new();
    if choice.allows(Namespaces::Stockade) && *CAN_MAKE_OWN.get_or_init(can_make_own) {
        Namespaces::Stockade
    } else if choice.allows(Namespaces::Bubblewrap) && bubblewrap::works() {
        Namespaces::Bubblewrap
    } else {
        Namespaces::None
    }
}

fn can_make_own() -> bool {
    // SAFETY: the child only allocates, which the C library keeps safe across `fork`, and makes
    // system calls. It takes no lock that another thread could have held.
    let forked = checked(unsafe { libc::fork() });
    match forked.map(|pid| Pid::from_raw(pid as i32)) {
        Ok(Some(child)) => succeeds(child),
        Ok(None) => exit(UserNamespace::choices().iter().any(|user| try_in_child(*user))),
        Err(_) => false,
    }
}

fn try_in_child(user_namespace: UserNamespace) -> bool {
    // SAFETY: this process was just forked, and so has one thread.
    match unsafe { fork_into_namespaces(user_namespace) } {
        Ok(Some(child)) => succeeds(child),
        Ok(None) => exit(set_up().is_ok()),
        Err(_) => false,
    }
}

/// Makes every kind of mount that a launch makes. A smaller test would not do, because some
/// systems let a process create a namespace and then refuse it everything there.
fn set_up() -> io::Result<()> {
    let confinement = Confinement::default();
    let support = Support { namespaces: Namespaces::Stockade, ..Support::NONE };
    let plan = MountPlan::new(&confinement, Layout::new(&confinement, support), "/".as_ref());
    mount::stop_propagation_to_host()?;
    mount::apply(&plan, mount::new_proc()?)?;
    loopback::enter_new_network()
}

fn succeeds(child: Pid) -> bool {
    let waited = retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()));
    matches!(waited, Ok(Some((_, status))) if status.exit_status() == Some(0))
}

fn exit(has_succeeded: bool) -> ! {
    // SAFETY: `_exit` has no preconditions, and runs none of the parent's cleanup.
    unsafe { libc::_exit(if has_succeeded { 0 } else { 1 }) }
}
