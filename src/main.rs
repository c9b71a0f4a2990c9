// The system allocator keeps a copy of a pool for each thread that has ever polled it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // With any delay, freed memory lingers until the next burst of work, and adds a fifth to a small leaf.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    supercollector::cli::main()
}
