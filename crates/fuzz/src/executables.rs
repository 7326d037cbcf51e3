//! The first bytes of a program that an extension ships: an ELF header, or a `#!` line.

use std::os::unix::ffi::OsStrExt;

use stockade_launch::for_fuzzing::{Linking, Shebang, linking};

use crate::target::{Outcome, Target, text_seeds};

/// The kernel reads no more of a script than this.
const MAX_SHEBANG_BYTES: usize = 256;
/// The ELF header's `e_machine` for AArch64 or x86-64.
const THIS_MACHINE: u16 = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
const LOADABLE_SEGMENT: u32 = 1;
const LOADER_SEGMENT: u32 = 3;

pub(crate) const EXECUTABLES: Target = Target { name: "executables", check, seeds };

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = text_seeds(&[
        "#!/bin/sh\necho",
        "\u{FEFF}#! /usr/bin/python3 -I -u\r\n",
        "#!/usr/bin/env -S node --title 'a b'\n",
        "#!/usr/bin/env A=b node",
    ]);
    seeds.push(elf_with_segment(LOADABLE_SEGMENT));
    seeds.push(elf_with_segment(LOADER_SEGMENT));
    seeds
}

/// No input is both an ELF file and a script.
fn check(input: &[u8]) -> Outcome {
    let is_elf = check_elf(input) == Outcome::Accepted;
    let is_script = check_script(input) == Outcome::Accepted;
    assert!(!(is_elf && is_script));
    Outcome::accepted_if(is_elf || is_script)
}

/// A loader's path is always in the file, followed by a NUL.
fn check_elf(input: &[u8]) -> Outcome {
    let Some(linking) = linking(input) else { return Outcome::Rejected };
    if let Linking::Dynamic { loader: Some(loader) } = linking {
        let terminated = [loader.as_os_str().as_bytes(), b"\0"].concat();
        assert!(input.windows(terminated.len()).any(|window| window == terminated));
    }
    Outcome::Accepted
}

/// A script always names a program, and only the part that the kernel reads decides which.
fn check_script(input: &[u8]) -> Outcome {
    let Some(shebang) = Shebang::parse(input) else { return Outcome::Rejected };
    let command = shebang.command();
    assert!(!shebang.first_word().is_empty() && !command.is_empty());

    let first_line = input.split(|byte| *byte == b'\n').next().unwrap();
    let read_by_kernel = &first_line[..first_line.len().min(MAX_SHEBANG_BYTES)];
    assert_eq!(Shebang::parse(read_by_kernel).unwrap().command(), command);
    Outcome::Accepted
}

/// Builds an ELF header, a table with one segment, and that segment, which holds a path.
fn elf_with_segment(segment_type: u32) -> Vec<u8> {
    const TABLE: usize = 64;
    const ROW_SIZE: usize = 56;
    const SEGMENT: usize = TABLE + ROW_SIZE;
    const PATH: &[u8] = b"/lib/ld.so\0";

    let mut file = vec![0; SEGMENT + PATH.len()];
    let mut put =
        |offset: usize, bytes: &[u8]| file[offset..][..bytes.len()].copy_from_slice(bytes);
    put(0, b"\x7fELF\x02\x01");
    put(18, &THIS_MACHINE.to_le_bytes());
    put(32, &(TABLE as u64).to_le_bytes());
    put(54, &(ROW_SIZE as u16).to_le_bytes());
    put(56, &1u16.to_le_bytes());
    put(TABLE, &segment_type.to_le_bytes());
    put(TABLE + 8, &(SEGMENT as u64).to_le_bytes());
    put(TABLE + 32, &(PATH.len() as u64).to_le_bytes());
    put(SEGMENT, PATH);
    file
}
