//! The client's side of the handshake: agreeing on a method, and authenticating by it.

use super::cipher::KeyPair;
use super::codec::{Fields, text_line};
use super::commands::{AUTHENTICATE, MAX_HANDSHAKE_BYTES, QUERY_JOB_HISTORY, QUERY_JOBS};
use super::proof::TOKEN;
use super::stream::{Socket, Stream};
use super::token::Token;
use super::{Fault, VERSION, proof, ssl};
use crate::net::trust::PoolTls;

/// The methods' bits in an offer.
const ANONYMOUS: i64 = 128;
const SSL: i64 = 256;
const SCITOKENS: i64 = 4096;

/// A collector answers with those of the client's methods that it has too. So we name all, to learn which it has.
const ALL_METHODS: &str = "TOKEN,SSL,ANONYMOUS,FS,FS_REMOTE,KERBEROS,SCITOKENS,MUNGE,PASSWORD,NTSSPI,GSI,CLAIMTOBE";

/// A key that was replaced under its old name makes two tokens look alike, so several are tried.
const MAX_TOKENS_TRIED: usize = 4;

/// What the leaf was given to get into a pool. With nothing, it goes in anonymously.
#[derive(Default)]
pub struct Login {
    pub tokens: Vec<Token>,
    pub tls: Option<PoolTls>,
    /// It goes with `tls`, in the place of plain SSL.
    pub scitoken: Option<String>,
}

impl Login {
    fn is_anonymous(&self) -> bool {
        self.tokens.is_empty() && self.tls.is_none()
    }

    /// Never ANONYMOUS beside another, which would let an impostor choose it.
    fn offer(&self) -> i64 {
        let bit = |bit, is_offered| if is_offered { bit } else { 0 };
        bit(TOKEN, !self.tokens.is_empty())
            | bit(if self.scitoken.is_some() { SCITOKENS } else { SSL }, self.tls.is_some())
            | bit(ANONYMOUS, self.is_anonymous())
    }

    /// How many ways in there are to try. Each token is one, the best first. Without credentials, the second way is to
    /// decline to authenticate, for a collector that only prefers it.
    pub fn choices(&self) -> usize {
        if self.is_anonymous() { 2 } else { self.tokens.len().clamp(1, MAX_TOKENS_TRIED) }
    }

    /// Makes a session for `command` with the daemon called `host`. Unless we are anonymous, it must prove itself
    /// and encrypt.
    pub async fn negotiate(
        &self,
        stream: &mut Stream<impl Socket>,
        command: i64,
        host: &str,
        choice: usize,
    ) -> Result<(), Fault> {
        let keys = KeyPair::generate()?;
        let request = self.request(command, &keys.public(), choice);
        stream.send(|writer| writer.int(AUTHENTICATE).ad(&request)).await?;

        let decision = stream.read(MAX_HANDSHAKE_BYTES).await?.fields()?;
        let their_key = decision.text("ECDHPublicKey").filter(|_| decision.says("CryptoMethods", "AES"));
        let key = their_key.map(|theirs| keys.agree(&theirs)).transpose()?;
        let authenticates = decision.says("Authentication", "YES");
        let is_secured = authenticates && key.is_some();
        if !is_secured && !self.is_anonymous() {
            return Err(Fault::denied(
                "it will not both authenticate and use AES; leave out --condor-token and --condor-ca to read it anyway",
            ));
        }
        if authenticates {
            self.authenticate(stream, &decision, (command, host), choice).await?;
        }
        stream.settle(key.as_ref())?;
        let outcome = stream.read(MAX_HANDSHAKE_BYTES).await?.fields()?;
        if outcome.says("ReturnCode", "DENIED") {
            return Err(self.not_allowed(&outcome));
        }
        stream.message.clear();
        Ok(())
    }

    fn request(&self, command: i64, public_key: &str, choice: usize) -> Vec<Vec<u8>> {
        let wish = if self.is_anonymous() { "OPTIONAL" } else { "REQUIRED" };
        let mut request = vec![
            ("NewSession", "YES"),
            ("Enact", "NO"),
            ("RemoteVersion", VERSION),
            ("Subsystem", "TOOL"),
            ("SessionDuration", "60"),
            ("AuthMethods", ALL_METHODS),
            ("CryptoMethods", "AES"),
            ("ECDHPublicKey", public_key),
        ];
        let authentication = if self.is_anonymous() && choice > 0 { "NEVER" } else { wish };
        request.extend([("Authentication", authentication), ("Encryption", wish), ("Integrity", wish)]);
        // This lets a newer collector encrypt without asking who we are.
        request.extend(self.is_anonymous().then_some(("AuthenticationNew", authentication)));
        let lines = request.into_iter().map(|(name, text)| text_line(name, text));
        lines.chain([format!("Command = {command}").into()]).collect()
    }

    async fn authenticate(
        &self,
        stream: &mut Stream<impl Socket>,
        decision: &Fields,
        (command, host): (i64, &str),
        choice: usize,
    ) -> Result<(), Fault> {
        let has = |bit, name| if decision.says("AuthMethodsList", name) { bit } else { 0 };
        let shared = self.offer()
            & (has(TOKEN, "TOKEN") | has(SSL, "SSL") | has(SCITOKENS, "SCITOKENS") | has(ANONYMOUS, "ANONYMOUS"));
        if shared == 0 {
            return Err(self.no_shared_method(decision, command));
        }
        stream.send(|writer| writer.int(shared)).await?;
        let chosen = stream.read(MAX_HANDSHAKE_BYTES).await?.int()?;
        let tokens = Token::ranked(&self.tokens, decision);
        match (chosen & shared, tokens.get(choice), &self.tls) {
            (TOKEN, Some(token), _) => proof::present(stream, token, decision).await?,
            (SSL | SCITOKENS, _, Some(tls)) => ssl::authenticate(stream, tls, host, self.scitoken.as_deref()).await?,
            (ANONYMOUS, ..) => drop(stream.read(MAX_HANDSHAKE_BYTES).await?),
            _ => return Err(self.no_shared_method(decision, command)),
        }
        // It says that no key follows: that comes from the key exchange.
        stream.read(MAX_HANDSHAKE_BYTES).await.map(drop)
    }

    fn no_shared_method(&self, decision: &Fields, command: i64) -> Fault {
        let theirs: Vec<_> = ALL_METHODS.split(',').filter(|name| decision.says("AuthMethodsList", name)).collect();
        let ours = match (self.tokens.is_empty(), self.tls.is_none()) {
            _ if self.scitoken.is_some() => "was told to use SCITOKENS",
            (true, true) => "has no credentials",
            (false, true) => "was told to use TOKEN",
            (true, false) => "was told to use SSL",
            (false, false) => "was told to use TOKEN or SSL",
        };
        let remedies = [
            ("TOKEN", "use --condor-token, or ", self.tokens.is_empty()),
            ("SSL", "use --condor-ca, or ", self.tls.is_none()),
            ("SCITOKENS", "use --condor-scitoken, or ", self.scitoken.is_none()),
            ("ANONYMOUS", "give no credentials, or ", !self.is_anonymous()),
        ];
        let remedies = remedies.iter().filter(|(method, _, is_untried)| *is_untried && theirs.contains(method));
        let is_of_jobs = [QUERY_JOBS, QUERY_JOB_HISTORY].contains(&command);
        let tool = if is_of_jobs { "condor_q -global -allusers -long" } else { "condor_status -any -long" };
        Fault::Denied(format!(
            "it offers {}, and the leaf {ours}; {}use --exec '{tool}', which always works",
            if theirs.is_empty() { "no method that we know".into() } else { theirs.join(", ") },
            remedies.map(|(_, remedy, _)| *remedy).collect::<String>(),
        ))
    }

    fn not_allowed(&self, outcome: &Fields) -> Fault {
        let user = outcome.text("User").filter(|user| user.len() < 200).unwrap_or("an unknown user".into());
        let flag = match (&self.scitoken, &self.tls) {
            (Some(_), _) => "--condor-scitoken",
            (_, Some(_)) => "--condor-cert",
            _ => "--condor-token",
        };
        Fault::Denied(format!("it does not let us in as {user}; see its ALLOW_READ, and {flag}"))
    }
}
