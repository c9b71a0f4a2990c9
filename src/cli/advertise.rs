use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::options::{ClientOptions, LEAF_GRPC};
use super::terminal::{self, FormatOption};
use crate::base::files;
use crate::leaf::batch::{Listing, MAX_SKIPPED_ADS};
use crate::leaf::store::AdKey;
use crate::rpc::client::{Pusher, Receipt};

/// How many skipped ads are described.
const MAX_COMPLAINTS: u64 = 20;
/// A full leaf still updates the ads that it knows, so a listing is given up only when it is this far over.
const MAX_EXCESS: u64 = 10_000;

/// Send ads to a leaf
#[derive(clap::Args)]
#[command(mut_arg("server", |flag| flag.default_value(LEAF_GRPC)))]
pub struct Args {
    /// Ads in any form that --file takes; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Remove these ads from the leaf instead
    #[arg(long)]
    invalidate: bool,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    client: ClientOptions,
}

struct Advertiser {
    pusher: Pusher,
    invalidate: bool,
    read: u64,
    skipped: u64,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let pusher = args.client.connect().await?.pusher().await?;
    let mut advertiser = Advertiser { pusher, invalidate: args.invalidate, read: 0, skipped: 0 };
    let mut outcome = Ok(());
    for path in &args.files {
        outcome = advertiser.send(path).await.with_context(|| path.display().to_string());
        if outcome.is_err() {
            break;
        }
    }
    // The whole ads before a fault are good, so they go all the same.
    let receipt = match advertiser.pusher.flush().await {
        Ok(receipt) => receipt,
        Err(error) => return outcome.and(Err(error.into())),
    };
    if advertiser.read > 0 || outcome.is_ok() {
        let skipped = advertiser.skipped + receipt.rejected;
        terminal::counts(
            args.format.format,
            &[("updated", receipt.updated), ("invalidated", receipt.invalidated), ("skipped", skipped)],
        )?;
    }
    match &receipt.first_rejection {
        Some(cause) => outcome.and(Err(anyhow::anyhow!("the leaf refused {} of the ads: {cause}", receipt.rejected))),
        None => outcome,
    }
}

impl Advertiser {
    async fn send(&mut self, path: &Path) -> anyhow::Result<()> {
        let source: Box<dyn Read> =
            if path == Path::new("-") { Box::new(io::stdin()) } else { files::unpacked(path, File::open(path)?) };
        let mut reader = Listing::new(source, jiff::Timestamp::now())?;
        let (read_before, progress) =
            (self.read, terminal::progress(None).with_prefix(crate::base::text::printable(&path.to_string_lossy())));
        while let Some(item) = reader.next_ad()? {
            match item.and_then(|ad| ad.check().and_then(|()| Ok((ad, AdKey::of(ad)?)))) {
                Ok((ad, key)) => {
                    self.read += 1;
                    progress.inc(1);
                    if self.invalidate { self.pusher.invalidate(&key).await? } else { self.pusher.update(ad).await? }
                }
                Err(flaw) => {
                    self.skipped += 1;
                    if self.skipped <= MAX_COMPLAINTS {
                        progress.suspend(|| {
                            terminal::note(format_args!("{}:{}: skipped an ad: {flaw}", path.display(), flaw.line))
                        });
                    }
                }
            }
            let Receipt { rejected, most_ads, first_rejection, .. } = self.pusher.receipt();
            let is_far_over =
                |&most: &u64| self.read - read_before > most.saturating_add(MAX_EXCESS) && !self.invalidate;
            if *rejected > MAX_EXCESS {
                let cause = first_rejection.as_deref().unwrap_or_default();
                bail!("the leaf has refused over {MAX_EXCESS} ads, so the rest was not sent: {cause}");
            } else if let Some(most) = most_ads.filter(is_far_over) {
                bail!("it is over the leaf's limit of {most} ads (--max-ads), so the rest was not sent");
            } else if self.skipped > MAX_SKIPPED_ADS {
                bail!("it is over the limit of {MAX_SKIPPED_ADS} bad ads");
            }
        }
        if let Some(first) = reader.oddities().first {
            progress.suspend(|| terminal::note(format_args!("{}: {first}", path.display())));
        }
        if self.read == read_before {
            bail!("it holds no ad that could be read");
        }
        Ok(())
    }
}
