//! A network namespace with no way out, whose addresses and names all belong to the check.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, UdpSocket};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, ResourceRecord, TYPE};
use stockade_testkit::{Output, World};

use crate::system::{require, succeed};

pub(super) struct Island {
    asked: Arc<Mutex<Vec<String>>>,
}

impl Island {
    /// `work` runs on a thread in the namespace, as does all that it starts.
    pub(super) fn visit(names: &'static [(&str, &str)], work: impl FnOnce(Self) + Send) {
        require("iproute2", &["ip", "-V"]);
        require("bubblewrap", &["bwrap", "--version"]);
        let mut holder = Command::new("unshare");
        holder
            .args(["--net", "sh", "-c", "echo; read line"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut holder = holder.spawn().unwrap();
        assert!(
            BufReader::new(holder.stdout.take().unwrap()).lines().next().is_some(),
            "this check needs root"
        );
        let namespace = File::open(format!("/proc/{}/ns/net", holder.id())).unwrap();
        holder.wait().unwrap();

        let settle = move || {
            move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
            succeed(Command::new("ip").args(["link", "set", "lo", "up"]));
            for (_, address) in names {
                succeed(Command::new("ip").args(["address", "replace", address, "dev", "lo"]));
            }
            let (socket, asked) = (UdpSocket::bind("127.0.0.53:53").unwrap(), Arc::default());
            let island = Self { asked: Arc::clone(&asked) };
            thread::spawn(move || resolve(&socket, names, &asked));
            work(island);
        };
        thread::scope(|scope| scope.spawn(settle).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }

    /// Runs Stockade where the system's resolver is the island's.
    pub(super) fn run(&self, w: &World, line: &str) -> Output {
        let (stockade, mut bwrap) = (w.stockade(line), w.command("bwrap"));
        bwrap.args(["--dev-bind", "/", "/"]);
        for (name, content) in
            [("resolv.conf", "nameserver 127.0.0.53"), ("nsswitch.conf", "hosts: files dns")]
        {
            let target = std::fs::canonicalize(format!("/etc/{name}")).unwrap();
            bwrap.arg("--ro-bind").arg(w.write(&format!("~/etc/{name}"), content)).arg(target);
        }
        w.finish(line, bwrap.arg(stockade.get_program()).args(stockade.get_args()))
    }

    pub(super) fn was_asked_for(&self, name: &str) -> bool {
        self.asked.lock().unwrap().iter().any(|asked| asked.contains(name))
    }
}

fn resolve(socket: &UdpSocket, names: &[(&str, &str)], asked: &Mutex<Vec<String>>) {
    let mut bytes = [0; 1500];
    while let Ok((length, from)) = socket.recv_from(&mut bytes) {
        let query = Packet::parse(&bytes[..length]).unwrap();
        let (question, mut reply) = (query.questions[0].clone(), Packet::new_reply(query.id()));
        reply.set_flags(PacketFlag::RECURSION_AVAILABLE);
        asked.lock().unwrap().push(question.qname.to_string());
        for (_, address) in names.iter().filter(|(name, _)| *name == question.qname.to_string()) {
            let data = match (address.parse().unwrap(), question.qtype) {
                (IpAddr::V4(address), QTYPE::TYPE(TYPE::A)) => RData::A(address.into()),
                (IpAddr::V6(address), QTYPE::TYPE(TYPE::AAAA)) => RData::AAAA(address.into()),
                _ => continue,
            };
            reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, 0, data));
        }
        reply.questions.push(question);
        socket.send_to(&reply.build_bytes_vec().unwrap(), from).unwrap();
    }
}
