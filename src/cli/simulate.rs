use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use indicatif::ProgressBar;

use super::Exit;
use super::options::{ClientOptions, LEAF_GRPC};
use super::terminal::{self, FormatOption};
use crate::base::duration::duration;
use crate::base::os::StopSignals;
use crate::cli::simulation::{PoolShape, SimulatedPool};
use crate::leaf::store::AdKey;
use crate::rpc::client::Pusher;

const SLOTS_PER_MACHINE: usize = 5;
const MOST_SLOTS_PER_MACHINE: usize = 1000;

/// Play a made-up pool against a leaf
#[derive(clap::Args)]
#[command(mut_arg("server", |flag| flag.default_value(LEAF_GRPC)))]
pub struct Args {
    /// How many machines the pool has
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = RangedU64ValueParser::<usize>::new().range(1..=2_000_000))]
    machines: usize,

    /// How many slots they have in all [default: 5 for each machine]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=10_000_000))]
    slots: Option<usize>,

    /// The share of machines that are Windows desktops; the rest are Linux servers
    #[arg(long, value_name = "PERCENT", default_value_t = 80, value_parser = clap::value_parser!(u8).range(..=100))]
    windows: u8,

    /// The pause between rounds of updates
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = duration)]
    interval: Duration,

    /// Stop after this many rounds and leave the ads to expire [default: go on until interrupted, then withdraw them]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    rounds: Option<u64>,

    /// The same seed gives the same pool; another gives other machines
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (machines, seed) = (args.machines, args.seed);
    let slots = args.slots.unwrap_or(machines * SLOTS_PER_MACHINE);
    if !(machines..=machines * MOST_SLOTS_PER_MACHINE).contains(&slots) {
        return Err(Exit::Usage(format!(
            "--slots must be 1 to {MOST_SLOTS_PER_MACHINE} times --machines ({machines})"
        ))
        .into());
    }
    let windows_share = f64::from(args.windows) / 100.0;
    let mut pool = SimulatedPool::new(&PoolShape {
        domain: format!("simulated-{seed}.example"),
        machines,
        slots,
        windows_share,
        seed,
        submitters: 3,
        visitor: None,
        flocked: 0,
        is_schedd_full: false,
    });
    let client = args.client.connect().await?;
    let mut pusher = client.pusher().await?;
    let mut signals = StopSignals::new()?;
    terminal::note(format_args!("Simulating {machines} machines with {slots} slots against {}.", args.client.server));
    let pool_size = pool.ad_count();
    let updated = tokio::select! {
        outcome = play(&mut pool, &mut pusher, args.interval, args.rounds, terminal::progress(Some(pool_size))) => outcome?,
        () = signals.next() => {
            // An exchange was cut off, so the old stream is out of step.
            let mut pusher = client.pusher().await?;
            for ad in pool.ads() {
                pusher.invalidate(&AdKey::of(&ad?)?).await?;
            }
            return Ok(terminal::counts(args.format.format, &[("invalidated", pusher.flush().await?.invalidated)])?);
        }
    };
    Ok(terminal::counts(args.format.format, &[("updated", updated)])?)
}

/// Sends the whole pool in each round, as real daemons do. Returns how many updates that took.
pub async fn play(
    pool: &mut SimulatedPool,
    pusher: &mut Pusher,
    pause: Duration,
    rounds: Option<u64>,
    progress: ProgressBar,
) -> anyhow::Result<u64> {
    let mut played = 0;
    loop {
        progress.set_position(0);
        progress.set_prefix(format!("Round {}", played + 1));
        for ad in pool.ads() {
            progress.inc(1);
            pusher.update(&ad?).await?;
        }
        let receipt = pusher.flush().await?;
        if let Some(cause) = &receipt.first_rejection {
            anyhow::bail!("the leaf refused {} of the ads: {cause}", receipt.rejected);
        }
        played += 1;
        if Some(played) == rounds {
            return Ok(receipt.updated);
        }
        tokio::time::sleep(pause).await;
        pool.step();
    }
}
