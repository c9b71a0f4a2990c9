//! Compiles the protos without protoc, and notes what this build is made from.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let protos = [
        "summary",
        "metrics",
        "ingest",
        "journal",
        "finished",
        "changes",
        "fit",
        "waiting",
        "inquiry",
        "report",
        "federation",
        "query",
        "shard",
    ]
    .map(|name| format!("supercollector/v1/{name}.proto"));
    let mut descriptors = protox::compile(protos, ["proto"])?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;
    // A report has a thousand of these maps, most with one entry. As lists they are the same on the wire, and far cheaper.
    for file in &mut descriptors.file {
        for queue in file.message_type.iter_mut().filter(|message| message.name() == "Queue") {
            queue.nested_type.iter_mut().for_each(|entry| entry.options = None);
            // prost would look in vain for the entry's comments.
            file.source_code_info = None;
        }
    }
    // Unboxed, these would make a message of many empty parts take hundreds of times its size.
    let large = [
        "Summary.Group.figures",
        "Overlap.Group.figures",
        "Queue.GroupsEntry.value",
        "Usage.Row.claimed",
        "Usage.Row.jobs",
        "Item.Row.figures",
        "Item.body.finding",
        "Item.body.page",
        "Item.body.waiting",
        "Item.body.prospect",
        "Item.body.share",
        "JournalPage.Frame.quality",
        "Delivery.jobs",
    ];
    let builder = tonic_prost_build::configure().bytes(".supercollector.v1").btree_map(".");
    large
        .iter()
        .fold(builder, |builder, field| builder.boxed(format!(".supercollector.v1.{field}")))
        .compile_fds(descriptors)?;

    // Windows gives the main thread 1 MiB of stack, and deep expressions need the 8 MiB that it has on Linux.
    if env::var("CARGO_CFG_TARGET_OS")? == "windows" {
        let flag = if env::var("CARGO_CFG_TARGET_ENV")? == "msvc" { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={flag}{}", 8 << 20);
    }

    let rustc = output(&env::var("RUSTC")?, &["--version"]).unwrap_or_default();
    println!("cargo::rustc-env=RUST_VERSION={}", rustc.split(' ').nth(1).unwrap_or("unknown"));
    let revision = Path::new(".git").exists().then(|| output("git", &["rev-parse", "--short", "HEAD"])).flatten();
    if Path::new(".git/logs/HEAD").exists() {
        println!("cargo::rerun-if-changed=.git/logs/HEAD");
    }
    println!("cargo::rustc-env=REVISION={}", revision.as_deref().unwrap_or("unknown"));
    Ok(())
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
