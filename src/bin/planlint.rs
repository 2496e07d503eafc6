fn main() -> std::process::ExitCode {
    planlint::cli::main()
}
