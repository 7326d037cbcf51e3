//! The oracle `pdf.contains` on a long document, beside `pdftotext` and `grep`.

use std::fs::File;
use std::process::Stdio;

use super::measure::{ROUNDS, medians, micros_to_run};
use super::setup::Setup;
use super::table::{Table, Target};
use crate::system::require_pdf_tools;

/// PostScript for 2,000 pages of 50 lines, with a further line on the last.
const LONG_DOCUMENT: &str = "/Times-Roman 10 selectfont 1 1 2000 { /page exch def
    1 1 50 { 14 mul 50 exch 40 add moveto page 9 string cvs show
        ( The quick brown fox jumps over the lazy dog, and then takes a well-earned rest.) show } for
    page 2000 eq { 50 30 moveto (the last words) show } if showpage } for";

pub(super) fn run(setup: &Setup, table: &mut Table) {
    require_pdf_tools();
    let w = &setup.world;
    let mut ghostscript = w.command("gs");
    ghostscript.args(["-q", "-sDEVICE=pdfwrite", "-o", "long.pdf", "-c", LONG_DOCUMENT]);
    w.finish("gs", &mut ghostscript).ok();

    let needle = w.write("~/needle", "the last words");
    let search_command = || {
        let mut command = w.stockade("oracle run pdf.contains long.pdf");
        command.stdin(File::open(&needle).unwrap());
        command
    };
    w.finish("search", &mut search_command()).ok().says("found on page 2000");

    let times = medians((0..ROUNDS).map(|_| {
        let mut oracle = search_command();
        oracle.stderr(Stdio::null());
        let mut poppler = w.command("sh");
        poppler.args(["-c", "pdftotext long.pdf - | grep -F 'the last words'"]);
        [oracle, poppler].map(|command| micros_to_run(command) / 1000.0)
    }));
    let peer = r"`pdftotext \| grep`";
    table.compare("`pdf.contains`, 2,000 pages", times, "ms", peer, Target::AtMost(1.0));
}
