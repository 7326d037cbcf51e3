//! `stockade serve --http`

use std::net::TcpListener;
use std::path::PathBuf;

use stockade_gateway::{Gate, Setup};
use stockade_policy::text;
use stockade_store::file;

use crate::failure::{DONE, Failure, Outcome};
use crate::ui;

pub(super) fn serve(
    mut setup: Setup,
    address: &str,
    token_file: Option<PathBuf>,
    mut names: Vec<String>,
) -> Outcome {
    let token_file = token_file.map_or_else(|| setup.host.store.token_file(), Ok)?;
    let token = text::decode(&file::read(&token_file, 64 * 1024)?)
        .map_err(stockade_store::Error::invalid(&token_file))?;
    if token.trim().is_empty() || !token.trim().bytes().all(|c| c.is_ascii_graphic()) {
        let message = format!("`{}` does not hold a token", token_file.display());
        return Err(Failure::new(
            message,
            "put one word of printable ASCII in it, or leave out --auth-token-file",
        ));
    }
    setup.host.secret_files.push(file::resolve(&token_file));

    let (name, port) = address.rsplit_once(':').unwrap_or(("", address));
    let name = if name.is_empty() { "127.0.0.1" } else { name.trim_matches(['[', ']']) };
    let port: u16 = port.parse().map_err(|_| {
        Failure::usage(
            format!("`{address}` has no port from 0 to 65535"),
            "write 8080, or 127.0.0.1:8080",
        )
    })?;
    let bound =
        TcpListener::bind((name, port)).and_then(|listener| Ok((listener.local_addr()?, listener)));
    let (bound, listener) = bound.map_err(|error| {
        Failure::new(
            format!("could not listen on {address}: {error}"),
            "choose another address or port",
        )
    })?;
    ui::status(&format!(
        "Listening on http://{bound}, with the token in {}",
        setup.host.abbreviate(&token_file)
    ));
    if !bound.ip().is_loopback() {
        ui::warn(
            "other machines can reach this, and it is not encrypted; put a TLS proxy in front",
        );
    }
    names.push(name.to_owned());
    stockade_gateway::serve_http(setup, listener, Gate::new(token.trim(), bound.ip(), names))?;
    DONE
}
