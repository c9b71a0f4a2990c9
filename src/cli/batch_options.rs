//! One flag for each other batch system, which stands for its usual commands.

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};

use crate::leaf::source::{CommandLine, Program};

const SQUEUE_COLUMNS: &str =
    "JobArrayID:|,State:|,NumCPUs:|,Partition:|,Reason:|,UserName:|,Account:|,tres-alloc:|,SubmitTime:|,NodeList:";

#[derive(clap::Args)]
#[command(next_help_heading = "Other batch systems")]
pub struct BatchOptions {
    /// Read Torque, with pbsnodes and qstat
    #[arg(long, value_parser = BoolishValueParser::new())]
    torque: bool,

    /// Read PBS Pro or OpenPBS, with pbsnodes and qstat
    #[arg(long, value_parser = BoolishValueParser::new())]
    pbs: bool,

    /// Read Slurm, with scontrol, squeue, sshare and sacct
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub slurm: bool,

    /// Read a BDII, with ldapsearch; the port is 2170 unless given
    #[arg(long, value_name = "HOST[:PORT]", value_parser = bdii)]
    bdii: Option<String>,

    /// Where in it to search: o=grid has GLUE 1.3, and o=glue GLUE 2
    #[arg(long, value_name = "DN", default_value = "o=grid", value_parser = NonEmptyStringValueParser::new())]
    bdii_base: String,
}

fn bdii(text: &str) -> Result<String, &'static str> {
    let is_host = text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-_:".contains(letter));
    let with_port = if text.contains(':') { text.to_owned() } else { format!("{text}:2170") };
    is_host.then_some(with_port).ok_or("write it like bdii.example.org:2170")
}

impl BatchOptions {
    pub fn commands(&self) -> Vec<CommandLine> {
        let plain = |path, arguments: &[&str]| CommandLine::Program(Program::new(path, arguments));
        let mut commands = Vec::new();
        if self.torque {
            commands.extend([plain("pbsnodes", &["-x"]), plain("qstat", &["-Qf"])]);
        }
        if self.pbs {
            // Its JSON is not valid where a comment has a quote. Without the list of jobs, the queues still count them.
            let (queues, jobs) = (Program::new("qstat", &["-Qf"]), Program::new("qstat", &["-f"]));
            commands.extend([plain("pbsnodes", &["-av"]), CommandLine::WithSupplement(queues, jobs)]);
        }
        if self.slurm {
            commands.push(plain("scontrol", &["--all", "--local", "--details", "--oneliner", "show", "nodes"]));
            let mut jobs = Program::new("squeue", &["--all", "--local", "--array", "-O", SQUEUE_COLUMNS]);
            jobs.variables.push(("SLURM_TIME_FORMAT".into(), "%s".into()));
            // It fails where Slurm keeps no accounts.
            commands.push(CommandLine::WithSupplement(jobs, Program::new("sshare", &["--all", "--parsable2"])));
        }
        if let Some(host) = &self.bdii {
            commands.push(plain("ldapsearch", &["-x", "-LLL", "-H", &format!("ldap://{host}"), "-b", &self.bdii_base]));
        }
        commands
    }
}
