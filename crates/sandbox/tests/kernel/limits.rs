//! The limits on a process, and on a whole tree.

use libc::*;
use stockade_sandbox::{Confinement, DEFAULT_MAX_TASKS, Exit};

use crate::fixture::Fixture;

const KILLED: Exit = Exit::Signal(SIGKILL);

fn exit_under(fixture: &Fixture, confinement: &Confinement, action: &str) -> Exit {
    fixture.start(Some(confinement.clone()), action, None).unwrap().wait().unwrap()
}

pub(crate) fn memory_is_limited(fixture: &Fixture) {
    let limited =
        || Some(Confinement { max_memory_bytes: Some(64 << 20), ..fixture.confinement() });
    fixture.expect_under(limited(), "allocate 16", 0);
    let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN;
    let map_stack = format!("call {SYS_mmap} 0 {} {} {flags} -1 0", 128 << 20, PROT_WRITE);
    for (action, errno) in
        [("allocate 128", ENOMEM), ("raise-stack 300", EPERM), (&map_stack, ENOMEM)]
    {
        fixture.expect_under(limited(), action, errno);
        fixture.expect_allowed(action);
    }
}

pub(crate) fn the_memory_of_a_whole_tree_is_limited(fixture: &Fixture) {
    let limited = Confinement { max_total_memory_bytes: Some(24 << 20), ..fixture.confinement() };
    assert_eq!(exit_under(fixture, &limited, "children-fill 1 12 30"), Exit::Code(0));
    assert_eq!(exit_under(fixture, &limited, "children-fill 3 12 60000"), KILLED);
}

pub(crate) fn the_tasks_of_a_whole_tree_are_limited(fixture: &Fixture) {
    let limited = Confinement { max_tasks: Some(200), ..fixture.confinement() };
    assert_eq!(exit_under(fixture, &limited, "start-threads 5 0"), Exit::Code(0));
    // Without namespaces the limit counts the user's other tasks too, so the margin is wide.
    let exit = exit_under(fixture, &limited, "start-threads 600 60000");
    assert!([Exit::Code(EAGAIN), KILLED].contains(&exit), "{exit}");
}

pub(crate) fn a_fork_bomb_is_bounded_by_default(fixture: &Fixture) {
    // Without namespaces the default is added to the machine's number of tasks, so the runs of this
    // suite take turns. Every user can lock this folder, and that changes nothing in it.
    let turn = std::fs::File::open("/tmp").unwrap();
    turn.lock().unwrap();
    let too_many = DEFAULT_MAX_TASKS * 2;
    let exit =
        exit_under(fixture, &fixture.confinement(), &format!("start-threads {too_many} 60000"));
    assert!([Exit::Code(EAGAIN), KILLED].contains(&exit), "{exit}");
    fixture.expect_under(None, &format!("start-threads {too_many} 0"), 0);
}
