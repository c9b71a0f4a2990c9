//! What a leaf runs to get a listing.

use tokio::process::Command;

use crate::base::os;

#[derive(Clone, Debug)]
pub enum CommandLine {
    /// As its administrator wrote it, for the system's shell.
    Shell(String),
    /// Run without a shell, so that it means the same on every system.
    Program(Program),
    /// The output of the second follows that of the first. The second may fail.
    WithSupplement(Program, Program),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub variables: Vec<(String, String)>,
    pub path: String,
    pub arguments: Vec<String>,
}

impl Program {
    pub fn new(path: &str, arguments: &[&str]) -> Self {
        Self {
            variables: Vec::new(),
            path: path.into(),
            arguments: arguments.iter().map(|&word| word.into()).collect(),
        }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).envs(self.variables.clone());
        command
    }
}

impl CommandLine {
    pub fn command(&self) -> Command {
        match self {
            Self::Shell(line) => os::shell(line),
            Self::Program(program) | Self::WithSupplement(program, _) => program.command(),
        }
    }

    /// The program alone, because its arguments and environment may hold secrets.
    pub fn name(&self) -> &str {
        let line = match self {
            Self::Shell(line) => line.trim_start(),
            Self::Program(program) | Self::WithSupplement(program, _) => &program.path,
        };
        let quoted = ['"', '\''].into_iter().find_map(|quote| line.strip_prefix(quote)?.split(quote).next());
        let first = quoted.or(line.split_whitespace().next()).filter(|word| !word.contains('='));
        let name = first.and_then(|path| path.rsplit(['/', '\\']).next()?.split_whitespace().next());
        name.unwrap_or("command").trim_matches(['"', '\'', '(', ';'])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_that_of_the_program_alone() {
        for (line, name) in [
            ("/usr/bin/condor_status -pool cm", "condor_status"),
            (r#""C:\a b\x.exe" -constraint "Cpus > 0""#, "x.exe"),
            ("'fetch hunter2'", "fetch"),
            ("TOKEN=hunter2 fetch", "command"),
        ] {
            assert_eq!(CommandLine::Shell(line.into()).name(), name);
        }
    }
}
