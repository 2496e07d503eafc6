#[global_allocator]
static ALLOCATOR: planlint::cli::Recycler = planlint::cli::Recycler;

fn main() -> std::process::ExitCode {
    planlint::cli::sh::main()
}
