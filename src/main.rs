//! The `oncewrite` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    oncewrite::cli::main(std::env::args_os()).into()
}
