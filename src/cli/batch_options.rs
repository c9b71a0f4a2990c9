//! One flag for each other batch system, which stands for its usual commands.

use clap::builder::BoolishValueParser;

#[derive(clap::Args)]
#[command(next_help_heading = "Other batch systems")]
pub struct BatchOptions {
    /// Read Torque, with pbsnodes and qstat
    #[arg(long, value_parser = BoolishValueParser::new())]
    torque: bool,

    /// Read PBS Pro or OpenPBS, with pbsnodes and qstat
    #[arg(long, value_parser = BoolishValueParser::new())]
    pbs: bool,

    /// Read Slurm, with scontrol and squeue
    #[arg(long, value_parser = BoolishValueParser::new())]
    slurm: bool,

    /// Read a BDII, with ldapsearch; the port is 2170 unless given
    #[arg(long, value_name = "HOST[:PORT]", value_parser = bdii)]
    bdii: Option<String>,

    /// Where in it to search: o=grid has GLUE 1.3, and o=glue GLUE 2
    #[arg(long, value_name = "DN", default_value = "o=grid", value_parser = base)]
    bdii_base: String,
}

/// These go into a shell's command, so only what is plain in every shell is let through.
fn is_plain(text: &str, marks: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter))
}

fn bdii(text: &str) -> Result<String, &'static str> {
    let with_port = if text.contains(':') { text.to_owned() } else { format!("{text}:2170") };
    is_plain(text, ".-_:").then_some(with_port).ok_or("write it like bdii.example.org:2170")
}

fn base(text: &str) -> Result<String, &'static str> {
    is_plain(text, ".-_:=,")
        .then(|| text.to_owned())
        .ok_or("write it like mds-vo-name=SITE,o=grid; for anything else, use --exec")
}

impl BatchOptions {
    pub fn commands(&self) -> impl Iterator<Item = String> {
        let pairs = [
            (self.torque, ["pbsnodes -x", "qstat -Qf"]),
            // Its JSON is not valid where a comment has a quote. Without the arrays, only what is left of them is unknown.
            (self.pbs, ["pbsnodes -av", "qstat -Qf && (qstat -Jf || exit 0)"]),
            (
                self.slurm,
                [
                    "scontrol --all --local --details --oneliner show nodes",
                    "squeue --all --local --array -O 'JobArrayID:|,State:|,NumCPUs:|,Partition:|,Reason:|,UserName:|,Account:|,tres-alloc:'",
                ],
            ),
        ];
        let search = self.bdii.iter().map(|host| format!("ldapsearch -x -LLL -H ldap://{host} -b {}", self.bdii_base));
        pairs
            .into_iter()
            .filter(|(wanted, _)| *wanted)
            .flat_map(|(_, commands)| commands.map(String::from))
            .chain(search)
    }
}
