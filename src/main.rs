// The system allocator keeps a copy of a pool for each thread that has ever polled it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // With any delay, freed memory lingers until the next burst of work, and adds a fifth to a small leaf.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    // A thread that keeps its pages makes others take new ones, and memory then grows by half under churn.
    mimalloc::option_set(mimalloc::sys::mi_option_page_reclaim_on_free, -1);
    mimalloc::option_set(mimalloc::sys::mi_option_page_full_retain, 0);
    supercollector::cli::main()
}
