//! The list of test cases.

use crate::files::*;
use crate::fixture::Fixture;
use crate::network::*;
use crate::processes::*;

/// Pairs each function with its name.
macro_rules! named {
    ($($case:ident),* $(,)?) => { &[$((stringify!($case), $case)),*] };
}

type Case = fn(&Fixture);

pub(crate) const ALL: &[(&str, Case)] = named![
    files_open_only_as_granted,
    a_link_gives_no_more_than_its_target,
    moving_between_folders_works_from_abi_2,
    nothing_truncates_a_readable_file,
    modes_and_times_change_only_in_writable_paths,
    a_swapped_path_changes_no_other_file,
    set_id_modes_are_refused,
    attributes_and_watches_reveal_nothing_outside,
    a_split_grant_leaves_out_what_is_excluded,
    an_entry_that_vanishes_does_not_stop_the_launch,
    a_redirected_grant_stops_the_launch,
    sockets_follow_the_network_grant,
    a_swapped_address_reaches_no_other_port,
    a_relayed_socket_cannot_be_aimed,
    other_processes_are_out_of_reach,
    the_terminal_takes_no_typed_input,
    kernel_side_doors_are_shut,
    memory_is_limited,
    a_daemon_ends_with_its_owner,
];
