// The system allocator keeps a copy of a pool for each thread that has ever polled it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    supercollector::cli::main()
}
