//! The threads that serve connections.

use std::cell::Cell;
use std::io;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::classad::STACK_BYTES;

/// Spare threads take turns, so with a longer life even a timer would keep all those of a burst.
const SPARE_THREAD_LIFE: Duration = Duration::from_secs(2);
const TIDYING_INTERVAL: Duration = Duration::from_secs(1);

/// For a runtime with a thread for each core.
pub fn builder() -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.enable_all().thread_stack_size(STACK_BYTES).thread_keep_alive(SPARE_THREAD_LIFE).on_thread_park(tidy_heap);
    builder
}

/// A thread keeps a page for each size that it has ever needed, which comes to a megabyte or so.
pub fn tidy_heap() {
    thread_local!(static LAST: Cell<Option<Instant>> = const { Cell::new(None) });
    if LAST.get().is_none_or(|last| last.elapsed() >= TIDYING_INTERVAL) {
        LAST.set(Some(Instant::now()));
        mimalloc::collect(true);
    }
}

/// Like [`spawn_blocking`], for work that needs much memory for a moment. A spare thread never parks, and so would not tidy
/// its heap.
pub fn spawn_and_tidy(work: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    spawn_blocking(|| {
        work();
        mimalloc::collect(true);
    })
}

/// One thread, for work that keeps much memory. Each thread has a heap of its own, so work that hops between threads leaves
/// all their heaps half empty.
pub struct OwnThread {
    pub handle: Handle,
    runtime: Option<Runtime>,
}

impl OwnThread {
    pub fn start() -> io::Result<Self> {
        let runtime = builder().worker_threads(1).build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }
}

impl Drop for OwnThread {
    /// A plain drop would wait, which async code must not.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
