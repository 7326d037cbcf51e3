//! `stockade addon login` and `logout`

use std::{io, thread};

use stockade_ops::addons::{AddressSender, LogOut, LoginPage, LoginRequest, SaveLogin};
use stockade_ops::{Error, Ops, commit_unasked};

use crate::args::addon::Login;
use crate::failure::{DONE, Outcome};
use crate::screens::describe_place;
use crate::ui;

pub(super) fn run(ops: &Ops, args: Login) -> Outcome {
    log_in(ops, args)?;
    DONE
}

pub(crate) fn log_in(ops: &Ops, args: Login) -> Result<(), Error> {
    let Login { name, no_browser, scope, client_id, client_secret_env, port, redirect_uri, file } =
        args;
    let request = LoginRequest {
        addon: name.clone(),
        scopes: scope,
        client_id,
        client_secret_variable: client_secret_env,
        port,
        redirect_uri,
        keeps_in_file: file,
    };
    let plan = SaveLogin::plan(ops, request, |page| {
        print_page(&name, &page);
        if !no_browser {
            ui::open_browser(&page.url);
        }
        thread::spawn(move || pass_on_pasted_lines(&page.pasted));
    })?;
    let place = commit_unasked(ops, plan)?;
    ui::say(&format!("Logged in to {name}."));
    ui::status(&format!("Its tokens are in {}.", describe_place(ops, &place)));
    Ok(())
}

pub(super) fn log_out(ops: &Ops, name: &str) -> Outcome {
    commit_unasked(ops, LogOut::plan(ops, name)?)?;
    ui::say(&format!("Logged out of {name}."));
    DONE
}

fn print_page(name: &str, page: &LoginPage) {
    if !page.scope.is_empty() {
        ui::status(&format!("{name} asks for: {}", page.scope));
    }
    ui::status("Log in at this address:");
    ui::say(&page.url);
    ui::status("If the browser is on another machine, paste here the address that it ends up at.");
}

fn pass_on_pasted_lines(sender: &AddressSender) {
    for line in io::stdin().lines().map_while(Result::ok) {
        if !sender.send(&line) {
            break;
        }
    }
}
