//! The body of a response to the client.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, Incoming};

use crate::mask::Mask;

/// The server's body, masked as it arrives, or a message from the relay.
pub(super) struct ResponseBody {
    /// The server's body, until that body ends.
    incoming: Option<Incoming>,
    mask: Option<Mask>,
    /// The bytes to send last: the bytes that the mask withheld, or the relay's message.
    tail: Vec<u8>,
}

impl ResponseBody {
    pub(super) fn from_server(body: Incoming, mask: Option<Mask>) -> Self {
        Self { incoming: Some(body), mask, tail: Vec::new() }
    }

    pub(super) fn from_text(text: String) -> Self {
        Self { incoming: None, mask: None, tail: text.into_bytes() }
    }

    /// Returns `None` if nothing of the frame can be passed on. Trailers are not masked, so a
    /// masked body drops them.
    fn mask_frame(&mut self, frame: Frame<Bytes>) -> Option<Frame<Bytes>> {
        let Some(mask) = &mut self.mask else { return Some(frame) };
        let masked = mask.feed(frame.data_ref()?);
        if masked.is_empty() { None } else { Some(Frame::data(masked.into())) }
    }
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let body = self.get_mut();
        while let Some(incoming) = &mut body.incoming {
            match ready!(Pin::new(incoming).poll_frame(context)) {
                Some(Ok(frame)) => {
                    if let Some(frame) = body.mask_frame(frame) {
                        return Poll::Ready(Some(Ok(frame)));
                    }
                }
                Some(Err(error)) => return Poll::Ready(Some(Err(error))),
                None => {
                    body.incoming = None;
                    if let Some(mask) = &mut body.mask {
                        body.tail = mask.finish();
                    }
                }
            }
        }
        if body.tail.is_empty() {
            return Poll::Ready(None);
        }
        let tail = std::mem::take(&mut body.tail);
        Poll::Ready(Some(Ok(Frame::data(tail.into()))))
    }

    fn is_end_stream(&self) -> bool {
        // A mask may still withhold bytes after the server's body has ended.
        self.tail.is_empty()
            && self.mask.is_none()
            && self.incoming.as_ref().is_none_or(Body::is_end_stream)
    }
}
