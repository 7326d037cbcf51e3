//! Notices a release that was recorded without a scenario for one of its `--json` outputs.

use std::fs;

use crate::release::Release;
use crate::release::facts::Facts;

#[test]
fn each_json_flag_of_a_release_has_its_output_recorded() {
    for release in Release::all() {
        // The other tests are still writing the folder of a release that is being recorded.
        if Release::being_recorded().is_some_and(|new| new.version == release.version) {
            continue;
        }
        let commands = commands_with_recorded_output(&release);
        for (command, claim) in Facts::recorded(&release, "commands").iter() {
            let command = command.trim_start_matches("stockade ");
            assert!(
                claim != "accepts --json" || commands.iter().any(|recorded| recorded == command),
                "{} was recorded without a scenario for `{command} --json`",
                release.version
            );
        }
    }
}

fn commands_with_recorded_output(release: &Release) -> Vec<String> {
    let mut commands = Vec::new();
    for entry in fs::read_dir(&release.folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let Some(topic) = name.strip_suffix(".txt") else { continue };
        for (label, what) in Facts::recorded(release, topic).iter() {
            if what.starts_with("prints ") {
                commands.push(label.split(" (").next().unwrap().to_owned());
            }
        }
    }
    commands
}
