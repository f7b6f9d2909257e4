//! The `fluocount` command.

fn main() -> std::process::ExitCode {
    fluocount::command_line()
}
