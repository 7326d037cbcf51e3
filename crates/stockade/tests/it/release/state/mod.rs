//! The files that each release wrote in a user's home, opened by the current binary.
//!
//! [`history`] has a release write them. [`fixture`] saves them byte for byte under the release's
//! `state` folder, and restores them into a temporary home for each test. Every test here runs on
//! every release's files.

mod addons;
mod fixture;
mod hashes;
mod history;
mod home;
mod oracles;
mod policies;
mod records;
mod reports;
mod tiny_oracle;

use std::sync::Once;

use self::home::Home;
use super::Release;

fn for_each_release(test: impl Fn(&Release, Home)) {
    static RECORD: Once = Once::new();
    RECORD.call_once(record_if_asked);
    for release in Release::all() {
        test(&release, fixture::restore(&release));
    }
}

fn record_if_asked() {
    let Some(release) = Release::being_recorded() else { return };
    let home = Home::new();
    history::write(&home);
    fixture::save(&home, release);
    // The reports come from the original home, so they also show that a restored one is faithful.
    reports::collect(&home).save(release, reports::TOPIC);
}
