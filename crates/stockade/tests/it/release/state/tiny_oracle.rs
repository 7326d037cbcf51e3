//! An oracle that is small enough to check in: a static x86-64 program that answers 1.

const LOAD_ADDRESS: u64 = 0x40_0000;
const FILE_HEADER_BYTES: u16 = 64;
const PROGRAM_HEADER_BYTES: u16 = 56;

const INSTRUCTIONS: [&[u8]; 9] = [
    b"\x681\n\0\0",    // push "1\n"
    b"\xb8\x01\0\0\0", // mov eax, SYS_write
    b"\xbf\x01\0\0\0", // mov edi, 1
    b"\x48\x89\xe6",   // mov rsi, rsp
    b"\xba\x02\0\0\0", // mov edx, 2
    b"\x0f\x05",       // syscall
    b"\xb8\xe7\0\0\0", // mov eax, SYS_exit_group
    b"\x31\xff",       // xor edi, edi
    b"\x0f\x05",       // syscall
];

pub(super) fn binary() -> Vec<u8> {
    let code = INSTRUCTIONS.concat();
    let code_offset = u64::from(FILE_HEADER_BYTES + PROGRAM_HEADER_BYTES);
    let file_bytes = code_offset + code.len() as u64;

    let mut elf = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    elf.extend(2u16.to_le_bytes()); // e_type: an executable
    elf.extend(62u16.to_le_bytes()); // e_machine: x86-64
    elf.extend(1u32.to_le_bytes()); // e_version
    elf.extend((LOAD_ADDRESS + code_offset).to_le_bytes()); // e_entry
    elf.extend(u64::from(FILE_HEADER_BYTES).to_le_bytes()); // e_phoff
    elf.extend([0; 12]); // e_shoff and e_flags
    elf.extend(FILE_HEADER_BYTES.to_le_bytes()); // e_ehsize
    elf.extend(PROGRAM_HEADER_BYTES.to_le_bytes()); // e_phentsize
    elf.extend(1u16.to_le_bytes()); // e_phnum
    elf.extend([0; 6]); // e_shentsize, e_shnum and e_shstrndx

    elf.extend(1u32.to_le_bytes()); // p_type: a segment to load
    elf.extend(5u32.to_le_bytes()); // p_flags: readable and executable
    elf.extend(0u64.to_le_bytes()); // p_offset
    elf.extend(LOAD_ADDRESS.to_le_bytes()); // p_vaddr
    elf.extend(LOAD_ADDRESS.to_le_bytes()); // p_paddr
    elf.extend(file_bytes.to_le_bytes()); // p_filesz
    elf.extend(file_bytes.to_le_bytes()); // p_memsz
    elf.extend(0x1000u64.to_le_bytes()); // p_align

    elf.extend(code);
    elf
}
