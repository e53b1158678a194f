//! The command line.

/// Runs the program with the arguments of this process.
pub fn run() -> std::process::ExitCode {
    todo!()
}
