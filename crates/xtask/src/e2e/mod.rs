//! Real package managers, real servers and the official clients.

mod bundled;
mod conformance;
mod console;
mod egress;
mod hostile_packages;
mod import;
mod island;
mod kernels;
mod keyring;
mod kit;
mod machine;
mod marketplace;
mod notes;
mod pdfs;
mod plugins;
mod real_servers;
mod release;
mod remote;
mod root;

use std::time::Instant;

use stockade_testkit::User;

use self::kit::{Kit, Python};

type Check<'a> = (String, Box<dyn Fn() + Send + Sync + 'a>);

pub(crate) fn run(filter: &str) -> bool {
    let kit = &Kit::install();
    let suite = &std::sync::LazyLock::new(kernels::Suite::build);
    // Where there are two users, each gets one way to install Python packages.
    let other = *User::each().last().unwrap();
    let mut checks: Vec<Check<'_>> = Vec::new();
    for (user, python) in [(User::Current, Python::Uv), (other, Python::Pip)] {
        let label = |what| format!("{what} ({user:?} user, {python:?})").to_lowercase();
        checks.push((label("plugins"), Box::new(move || plugins::check(kit, user))));
        checks.push((
            label("real servers"),
            Box::new(move || real_servers::check(kit, user, python)),
        ));
        checks.push((
            label("python packages"),
            Box::new(move || hostile_packages::python(kit, user, python)),
        ));
    }
    checks.push(("npm packages".into(), Box::new(move || hostile_packages::npm(kit, other))));
    checks.push(("root keeps no privilege".into(), Box::new(|| root::check(kit))));
    checks.push(("a floor that root owns".into(), Box::new(|| root::floor(kit))));
    checks.push(("a directory's account".into(), Box::new(|| root::directory_account(kit))));
    checks.push(("the bundled registry".into(), Box::new(|| bundled::check(kit))));
    checks.push(("a real update".into(), Box::new(|| bundled::update(kit))));
    checks.push(("grants: hosts and keys".into(), Box::new(|| egress::check(kit))));
    checks.push(("grants: following the notes".into(), Box::new(|| notes::check(kit))));
    checks.push(("grants: enforce_exec".into(), Box::new(|| notes::enforced_exec(kit))));
    checks.push(("grants: a real keyring".into(), Box::new(|| keyring::check(kit))));
    checks.push(("import: three clients".into(), Box::new(|| import::check(kit))));
    checks.push(("import: Python bundles".into(), Box::new(|| import::bundles(kit))));
    checks.push(("kernels: each older ABI".into(), Box::new(|| kernels::older_abis(kit, suite))));
    checks.push(("kernels: bwrap".into(), Box::new(|| kernels::bwrap(kit, suite))));
    checks.push((
        "kernels: no user namespaces".into(),
        Box::new(|| kernels::without_namespaces(kit, suite)),
    ));
    checks.push(("kernels: Linux 6.1".into(), Box::new(|| machine::check(suite))));
    for revision in conformance::REVISIONS {
        checks.push((
            format!("conformance: {revision} server"),
            Box::new(|| conformance::server(kit, revision)),
        ));
        checks.push((
            format!("conformance: {revision} client"),
            Box::new(|| conformance::client(kit, revision)),
        ));
    }
    checks.push((
        "conformance: a real server, direct and served".into(),
        Box::new(|| conformance::differential(kit)),
    ));
    checks.push((
        "conformance: SSE, a proxy and a private CA".into(),
        Box::new(|| remote::check(kit)),
    ));
    checks.push(("oracles: real PDFs".into(), Box::new(|| pdfs::check(kit))));
    checks.push(("oracles: one in Go".into(), Box::new(|| console::go_oracle(kit))));
    checks.push(("oracles: two accounts".into(), Box::new(|| console::two_accounts(kit))));
    checks.push(("oracles: the guide".into(), Box::new(|| console::guide(kit))));
    checks.push(("oracles: a marketplace".into(), Box::new(|| marketplace::check(kit))));
    checks.push(("release: the packages".into(), Box::new(|| release::packages(kit))));
    checks.push(("release: cargo install".into(), Box::new(|| release::from_git(kit))));
    checks.retain(|(name, _)| name.contains(filter));

    // These compile and emulate, while the others mostly wait.
    let (heavy, light): (Vec<_>, Vec<_>) = checks
        .iter()
        .partition(|(name, _)| name.starts_with("kernels") || name.starts_with("release"));
    let failed: usize = std::thread::scope(|scope| {
        let lanes = [heavy, light]
            .map(|lane| scope.spawn(|| lane.into_iter().filter(|check| !passes(check)).count()));
        lanes.into_iter().map(|lane| lane.join().unwrap()).sum()
    });
    println!("e2e: {} passed, {failed} failed", checks.len() - failed);
    failed == 0 && !checks.is_empty()
}

fn passes((name, check): &Check<'_>) -> bool {
    let started = Instant::now();
    let passed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check)).is_ok();
    println!(
        "{name} ... {} ({} s)",
        if passed { "ok" } else { "FAILED" },
        started.elapsed().as_secs()
    );
    passed
}
