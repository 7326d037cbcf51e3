//! `stockade serve --http`

use std::net::TcpListener;
use std::path::{Path, PathBuf};

use stockade_gateway::{Gate, Setup};
use stockade_store::file;

use crate::failure::{DONE, Failure, Outcome};
use crate::ui;

/// Without a `token_file`, anyone who can connect is served.
pub(super) fn serve(
    mut setup: Setup,
    address: &str,
    token_file: Option<PathBuf>,
    mut names: Vec<String>,
) -> Outcome {
    let token = token_file.as_deref().map(read_token).transpose()?;
    setup.user.secret_files.extend(token_file.as_deref().map(file::resolve));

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
    if token.is_none() && !bound.ip().is_loopback() {
        return Err(Failure::usage(
            "--no-auth is for loopback only",
            "listen on 127.0.0.1, or leave out --no-auth",
        ));
    }
    let with_token =
        token_file.map(|path| format!(", with the token in {}", setup.user.abbreviate(&path)));
    let ready = || {
        ui::status(&format!(
            "Listening on http://{bound}{}",
            with_token.as_deref().unwrap_or_default()
        ));
        if with_token.is_none() {
            ui::warn(
                "there is no token, so every user and program on this machine can use your addons",
            );
        } else if !bound.ip().is_loopback() {
            ui::warn(
                "other machines can reach this, and it is not encrypted; put a TLS proxy in front",
            );
        }
    };
    names.push(name.to_owned());
    let gate = Gate::new(token.as_deref(), bound.ip(), names);
    stockade_gateway::serve_http(setup, listener, gate, ready)?;
    DONE
}

fn read_token(path: &Path) -> Result<String, Failure> {
    let text = stockade_document::decode(&file::read(path, 64 * 1024)?)
        .map_err(stockade_store::Error::invalid(path))?;
    let token = text.trim();
    if token.is_empty() || !token.bytes().all(|c| c.is_ascii_graphic()) {
        return Err(Failure::new(
            format!("`{}` does not hold a token", path.display()),
            "put one word of printable ASCII in it, or leave out --auth-token-file",
        ));
    }
    Ok(token.to_owned())
}
