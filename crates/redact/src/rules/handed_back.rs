//! What looks like a secret, but is of use only if the caller can hand it back.

use super::Words;

/// A token whose name has a word that starts so marks a place in a list, or one step of a task.
pub(crate) const PURPOSES: Words = words! {
    page pagina paging next prev sync continu cursor scroll marker offset after delta progress resum
    idempot start confirm approv consent preview plan dry undo challenge upload change lease receipt
    task job operation transaction request state checkpoint forward backward client update import
    action verif verification delet download skip seek since
};
/// Just before `token`, these outweigh a purpose, as in `PAGE_ACCESS_TOKEN`.
pub(crate) const LOGIN_QUALIFIERS: Words =
    words! { access auth oauth api bearer refresh bot secret };
/// Shortly before a name that is only `token`, these tell its purpose.
pub(crate) const PURPOSES_IN_PROSE: Words =
    words! { confirm continu pagina cursor resum proceed approv idempot again };

/// The same, on either side of it and on other lines too.
pub(crate) const PURPOSES_NEARBY: Words = words! { confirm };

/// A URL that has one of these is signed, and opens one thing for a short time.
#[rustfmt::skip]
pub(crate) const SIGNED_URL_MARKS: Words = &[
    "Signature=", "signature=", "?sig=", "&sig=", ";sig=", "/object/sign/", "/upload/sign/",
    "alt=media", "githubusercontent.com/", "tempauth=", "zoom.us/", "expires=", "Expires=", "uploadId=", "upload_id=",
    ".svg?", "shields.io/",
];
/// The parameters that hold the signature of such a URL.
pub(crate) const SIGNATURE_PARAMETERS: Words = words! { token jwt sig signature tempauth key pwd };
/// The parameters that say who signed it. They are of no use without the signer's secret key.
#[rustfmt::skip]
pub(crate) const SIGNER_PARAMETERS: Words = &[
    "X-Amz-Credential", "X-Amz-Security-Token", "AWSAccessKeyId", "X-Goog-Credential",
    "GoogleAccessId", "OSSAccessKeyId", "x-oss-credential", "security-token",
];
