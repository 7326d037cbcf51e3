//! The Kubernetes server finds a granted `~/.kube/config`, and lists a mock cluster's pods.

use serde_json::json;
use stockade_testkit::{Request, Response, WebServer};

use super::subject::{Mode, Subject};
use crate::e2e::kit::Kit;

const POD: &str = "the-only-pod";

pub(crate) fn check(kit: &Kit) {
    Subject::install(kit, "kube", "npm:kubernetes-mcp-server@0.0.67").offline(|subject| {
        let api = WebServer::start(answer);
        subject.w.write("~/.kube/config", &kubeconfig(&api.url()));
        let host = api.url().replace("http://", "");
        subject.w.run(&format!("addon allow kube --allow-host {host} -y")).ok();
        subject.w.run("call kube__pods_list").exits(1);
        assert!(api.requests().is_empty());

        subject.w.run("addon allow kube --allow-read ~/.kube/config -y").ok();
        for mode in Mode::ALL {
            subject.set_mode(mode);
            let mut session = subject.start();
            session.answers("pods_list_in_namespace", json!({ "namespace": "default" }), POD);
            session.close();
        }
    });
}

fn kubeconfig(url: &str) -> String {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "mock",
        "contexts": [{ "name": "mock", "context": { "cluster": "mock", "user": "tester" } }],
        "clusters": [{ "name": "mock", "cluster": { "server": url } }],
        "users": [{ "name": "tester", "user": { "token": "made-up-for-this-test" } }],
    });
    config.to_string()
}

/// Serves as much of the API as a client needs to discover pods and list them.
fn answer(request: &Request) -> Response {
    let body = match request.path.split('?').next().unwrap() {
        "/api" => json!({ "kind": "APIVersions", "versions": ["v1"] }),
        "/apis" => json!({ "kind": "APIGroupList", "apiVersion": "v1", "groups": [] }),
        "/api/v1" => json!({
            "kind": "APIResourceList",
            "groupVersion": "v1",
            "resources": [{ "name": "pods", "kind": "Pod", "namespaced": true, "verbs": ["list"] }],
        }),
        "/api/v1/namespaces/default/pods" => json!({
            "kind": "Table",
            "apiVersion": "meta.k8s.io/v1",
            "columnDefinitions": [{ "name": "Name", "type": "string" }],
            "rows": [{ "cells": [POD] }],
        }),
        _ => return Response::new(404, "no such resource"),
    };
    Response::new(200, body.to_string()).with("content-type", "application/json")
}
