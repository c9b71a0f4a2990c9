//! Certificates and tokens: making them, loading them, and what they allow. Knows nothing of sockets.

mod authority;
mod credentials;
mod identity;
mod pem;
mod pool;
mod revoked;
mod tls;

pub use self::authority::{Authority, Order};
pub use self::credentials::{CredentialFiles, Credentials, InForce};
pub use self::identity::{Identity, Role};
pub use self::pool::{PoolTls, PoolTlsFiles};
pub use self::tls::{KeyFiles, Mutual, MutualFiles, in_plain_words};
