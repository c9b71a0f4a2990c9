fn main() -> std::process::ExitCode {
    supercollector::cli::main()
}
