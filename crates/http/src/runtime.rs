//! Lets blocking code use the asynchronous client.

use tokio::runtime::Builder;

use crate::error::Error;

/// Runs `request` to its end, on a new runtime.
pub(crate) fn block_on<T>(request: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::Save)?;
    let result = runtime.block_on(request);
    // Dropping the runtime would wait for a name lookup that hangs.
    runtime.shutdown_background();
    result
}
