//! Masking leaves real source trees alone.

use std::process::Command;

use super::kit::Kit;
use crate::system::{repository, succeed};

const PYTHON_PACKAGES: &[&str] = &[
    "azure-identity==1.27.1",
    "dbt-core==1.12.8",
    "django==5.2.20",
    "google-auth==2.63.7",
    "hvac==2.4.0",
    "mlflow-skinny==3.19.0",
    "prefect==3.9.9",
    "scrapy==2.19.0",
    "sentry-sdk==3.1.0",
    "streamlit==1.69.0",
    "twisted==26.10.0",
    "wagtail==8.1.1",
];
const NODE_PACKAGES: &[&str] = &[
    "@nestjs/core@12.7.0",
    "@octokit/rest@22.0.1",
    "@supabase/supabase-js@2.109.0",
    "fastify@5.12.10",
    "firebase-admin@13.10.0",
    "parse-server@9.12.0",
    "typeorm@1.1.4",
    "webpack@5.114.5",
];

pub(super) fn real_trees(kit: &Kit) {
    let folder = tempfile::tempdir().unwrap();
    let (python, node) = (folder.path().join("python"), folder.path().join("node"));
    succeed(
        Command::new(kit.uv_folder().join("uv"))
            .args(["pip", "install", "--no-deps", "--no-build", "--python"])
            .arg(kit.python())
            .arg("--target")
            .arg(&python)
            .args(PYTHON_PACKAGES),
    );
    succeed(
        Command::new("npm")
            .args(["install", "--ignore-scripts", "--legacy-peer-deps", "--prefix"])
            .arg(&node)
            .args(NODE_PACKAGES),
    );

    let scan = Command::new("cargo")
        .args(["run", "--quiet", "--package", "stockade-redact", "--example", "scan"])
        .args([python, node])
        .current_dir(repository())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&scan.stdout);
    assert!(scan.status.success(), "{report}{}", String::from_utf8_lossy(&scan.stderr));
    for counts in report.lines().filter(|line| line.starts_with("= ")) {
        println!("{counts}");
    }
}
