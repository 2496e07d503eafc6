fn main() -> std::process::ExitCode {
    planlint::cli::sh::main()
}
