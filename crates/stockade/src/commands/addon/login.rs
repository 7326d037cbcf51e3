//! `stockade addon login` and `logout`

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::json;
use stockade_http::oauth::{self, Authorization, LoginOptions};
use stockade_launch::UserContext;
use stockade_manifest::transport::Transport;
use stockade_policy::server::ServerEntry;
use stockade_store::file;

use super::installed_entry;
use crate::args::addon::Login;
use crate::failure::{DONE, Failure, Outcome};
use crate::{audit, ui};

const PATIENCE: Duration = Duration::from_secs(600);
const LONGEST_REQUEST: u64 = 32 * 1024;

enum Returned {
    Browser(String),
    Pasted(String),
}

pub(crate) fn login(user: &UserContext, args: Login) -> Outcome {
    let (name, store) = (&args.name, &user.store);
    let rules = store.rules()?;
    let server = remote_entry(installed_entry(user, &rules.config, name)?)?;
    stockade_launch::Launch::addon(user, &rules, &server).admit()?;
    let roots = stockade_gateway::more_roots(user, &server)?;
    let remote = oauth::ResourceServer {
        url: server.transport.endpoint().map_or("", |endpoint| endpoint.url.as_str()),
        more_roots: roots.as_deref(),
    };

    let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port))
        .and_then(|listener| Ok((listener.local_addr()?, listener)));
    let (address, listener) = bound.map_err(|error| {
        Failure::new(format!("could not listen for the browser: {error}"), "choose another --port")
    })?;
    let secret = |variable: &String| {
        env::var(variable).map_err(|_| {
            Failure::new(format!("${variable} is not set"), "put the client's secret in it")
        })
    };
    let options = LoginOptions {
        redirect_uri: format!("http://{address}/callback"),
        client_id: args.client_id,
        client_secret: args.client_secret_env.as_ref().map(secret).transpose()?,
        scopes: args.scope,
    };
    let authorization =
        Authorization::start(remote, &store.login(&server)?, options).map_err(failure)?;

    if !authorization.scope().is_empty() {
        ui::status(&format!("{name} asks for: {}", authorization.scope()));
    }
    ui::status("Log in at this address:");
    ui::say(authorization.url.as_str());
    ui::status("If the browser is on another machine, paste here the address that it ends up at.");
    if !args.no_browser {
        open_browser(authorization.url.as_str());
    }
    let answer = wait_for_answer(&authorization, listener)?;
    let grant = authorization.finish(&answer).map_err(failure)?;
    store.change_login(&server, |login| {
        *login = oauth::Login { grant: Some(grant), challenge: None }
    })?;
    store.nudge_gateways()?;
    audit::record(user, "login", &json!({ "addon": name }));
    ui::say(&format!("Logged in to {name}."));
    DONE
}

pub(super) fn logout(user: &UserContext, name: &str) -> Outcome {
    let server = remote_entry(installed_entry(user, &user.store.config()?, name)?)?;
    file::remove_if_present(&user.store.login_file(&server.name))?;
    audit::record(user, "logout", &json!({ "addon": name }));
    ui::say(&format!("Logged out of {name}."));
    DONE
}

fn remote_entry(server: ServerEntry) -> Result<ServerEntry, Failure> {
    match server.transport {
        Transport::Http(_) => Ok(server),
        Transport::Stdio(_) => Err(Failure::new(
            format!("`{}` runs on this machine, so it has no login", server.name),
            "give it a key with --env or --allow-env",
        )),
    }
}

fn failure(error: oauth::Error) -> Failure {
    let hint = match error {
        oauth::Error::NoRegistration => {
            "register a client with its provider, and give --client-id and --port"
        }
        oauth::Error::Unsound(_) => {
            "check the addon's address; if it takes a key instead, add it again with --header"
        }
        oauth::Error::Http(_) | oauth::Error::Refused(_) => "try again",
    };
    Failure::new(format!("could not log in: {error}"), hint)
}

/// The address is on the screen, so a browser that does not start is no failure.
fn open_browser(url: &str) {
    let default = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let browser = env::var_os("BROWSER").filter(|name| !name.is_empty()).unwrap_or(default.into());
    let mut command = Command::new(browser);
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    thread::spawn(move || command.status());
}

fn wait_for_answer(
    authorization: &Authorization<'_>,
    listener: TcpListener,
) -> Result<String, Failure> {
    let (from_browser, returned) = mpsc::channel();
    let from_keyboard = from_browser.clone();
    thread::spawn(move || {
        // A browser may open a connection that it never uses.
        for stream in listener.incoming().flatten() {
            let sender = from_browser.clone();
            thread::spawn(move || take_request(&stream, &sender));
        }
    });
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| {
            from_keyboard.send(Returned::Pasted(line.trim().to_owned())).map_err(drop)
        })
    });
    let deadline = Instant::now() + PATIENCE;
    while let Ok(next) = returned.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        match next {
            Returned::Browser(address) | Returned::Pasted(address)
                if authorization.is_answered_by(&address) =>
            {
                return Ok(address);
            }
            Returned::Pasted(_) => ui::warn("that is not this login's address; paste all of it"),
            Returned::Browser(_) => {}
        }
    }
    Err(Failure::new("nobody logged in within ten minutes", "try again"))
}

fn take_request(mut stream: &TcpStream, sender: &Sender<Returned>) -> Option<()> {
    stream.set_read_timeout(Some(Duration::from_secs(30))).ok()?;
    let lines = BufReader::new(stream.take(LONGEST_REQUEST)).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first()?.split(' ').nth(1)?;
    let page = "You can close this page. The terminal says how the login went.";
    let _ = write!(
        stream,
        "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{page}",
        page.len()
    );
    sender.send(Returned::Browser(format!("http://127.0.0.1{target}"))).ok()
}
