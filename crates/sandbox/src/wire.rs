//! The framing of messages between this crate's processes. A message is a four-byte length and
//! then a serialised value. Any descriptors are attached to the message's first bytes.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Cause;

const MAX_DESCRIPTORS: usize = 8;
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS));

#[cfg(target_os = "linux")]
pub(crate) const NO_SIGPIPE: SendFlags = SendFlags::NOSIGNAL;
/// macOS has no such flag, but Rust's runtime ignores SIGPIPE.
#[cfg(target_os = "macos")]
pub(crate) const NO_SIGPIPE: SendFlags = SendFlags::empty();

#[cfg(target_os = "linux")]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::CMSG_CLOEXEC;
/// macOS has no such flag, so the keeper marks each descriptor after receiving the message.
#[cfg(target_os = "macos")]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::empty();

pub(crate) fn send(
    socket: &UnixStream,
    value: &impl Serialize,
    descriptors: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let body = postcard::to_stdvec(value).map_err(io::Error::other)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    let message = [&length.to_le_bytes()[..], &body].concat();

    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        let fits = control.push(SendAncillaryMessage::ScmRights(descriptors));
        if !fits {
            return Err(Cause::TooManyDescriptors.into());
        }
    }
    let mut sent = 0;
    while sent < message.len() {
        let unsent = [IoSlice::new(&message[sent..])];
        sent += retry_on_intr(|| sendmsg(socket, &unsent, &mut control, NO_SIGPIPE))?;
        // The descriptors went with the first part, and must not be sent again.
        control.clear();
    }
    Ok(())
}

pub(crate) fn receive<T: DeserializeOwned>(
    mut socket: &UnixStream,
) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut length = [0; 4];
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let first_part = retry_on_intr(|| {
        recvmsg(socket, &mut [IoSliceMut::new(&mut length)], &mut control, CLOSE_ON_EXEC)
    })?;
    let mut descriptors = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            descriptors.extend(received);
        }
    }
    socket.read_exact(&mut length[first_part.bytes..])?;

    let mut body = vec![0; u32::from_le_bytes(length) as usize];
    socket.read_exact(&mut body)?;
    let value = postcard::from_bytes(&body).map_err(io::Error::other)?;
    Ok((value, descriptors))
}
