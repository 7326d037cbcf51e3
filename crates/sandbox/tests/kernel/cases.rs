//! The list of test cases.

use crate::files::*;
use crate::fixture::Fixture;
use crate::limits::*;
use crate::network::*;
use crate::own_things::*;
use crate::processes::*;
use crate::sockets::*;

/// Pairs each function with its name.
macro_rules! named {
    ($($case:ident),* $(,)?) => { &[$((stringify!($case), $case)),*] };
}

type Case = fn(&Fixture);

pub(crate) const AT_EACH_ABI: &[(&str, Case)] = named![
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
    its_own_unix_sockets_work,
    no_unix_socket_of_the_host_is_reached_by_path_link_or_name,
    a_swapped_socket_reaches_nothing_of_the_host,
    a_granted_socket_is_reached_even_after_it_is_made_anew,
    no_abstract_name_of_a_desktop_can_be_taken,
    the_hosts_loopback_needs_the_network_grant,
    only_a_granted_port_is_reached_from_the_host,
    a_granted_port_leads_to_no_server_of_the_host,
    a_child_reads_its_own_proc_folder,
    the_program_is_not_an_orphan,
    its_tmp_is_neither_the_hosts_nor_another_trees,
    a_grant_in_the_hosts_tmp_opens_nothing_beside_it,
    it_makes_terminals_and_opens_no_other,
    an_inherited_file_keeps_its_mode,
    files_move_between_two_grants_and_modes_stay_closed,
    a_protected_path_stays_as_it_is,
    no_call_on_a_file_is_interrupted,
    memory_is_limited,
];

/// This waits for a pipe to close. A child of another case would hold the pipe from its fork until
/// its exec, so no other case runs meanwhile.
pub(crate) const ALONE_AT_EACH_ABI: &[(&str, Case)] = named![a_daemon_ends_with_its_owner];

/// These run while no other case does. Without namespaces, the limit on tasks counts those of every
/// case. They take long and Landlock has no part in them, so one ABI is enough.
pub(crate) const ALONE_AT_ONE_ABI: &[(&str, Case)] = named![
    a_fork_bomb_is_bounded_by_default,
    the_tasks_of_a_whole_tree_are_limited,
    the_memory_of_a_whole_tree_is_limited,
];
