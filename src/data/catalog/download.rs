//! HTTP downloads with a progress bar, retries and fallback URLs.

use std::collections::HashSet;
use std::io::{ErrorKind, Read};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Error, Proxy};

use crate::terminal::add_bar;

/// Accepts content, or returns the reason that it is invalid.
pub(super) type Validator<'a> = &'a dyn Fn(&[u8]) -> Result<(), String>;

const MAX_ATTEMPTS: u32 = 3;
/// Several times the largest file of the catalogue.
pub(super) const MAX_FILE_BYTES: u64 = 200_000_000;

/// The proxy and timeouts for downloads. Clones share the record of unreachable servers.
#[derive(Clone, Debug)]
pub struct Downloader {
    /// An HTTP or SOCKS proxy; by default from `ALL_PROXY`, `HTTPS_PROXY` or `HTTP_PROXY`.
    pub proxy: Option<Proxy>,
    /// The timeout for name resolution, and for establishing a connection.
    pub connect_timeout: Duration,
    /// The timeout for each read of a response.
    pub read_timeout: Duration,
    /// The delay before the second attempt; it grows linearly with each further one.
    pub retry_delay: Duration,
    /// The origins, as `scheme://host:port`, whose last attempt timed out before a response.
    unreachable_origins: Arc<Mutex<HashSet<String>>>,
}

impl Default for Downloader {
    fn default() -> Self {
        Self {
            proxy: Proxy::try_from_env(),
            connect_timeout: Duration::from_secs(5),
            read_timeout: Duration::from_secs(20),
            retry_delay: Duration::from_millis(500),
            unreachable_origins: Arc::default(),
        }
    }
}

/// The reason that an attempt failed, classified by whether to retry.
enum AttemptError {
    /// No response arrived in time. Retried, and then the server is skipped for later files.
    Unreachable(String),
    Transient(String),
    Permanent(String),
}

impl From<Error> for AttemptError {
    fn from(error: Error) -> Self {
        let variant = match &error {
            Error::Timeout(_) => Self::Unreachable,
            Error::StatusCode(408 | 429 | 500..) => Self::Transient,
            Error::Io(error) => match error.kind() {
                ErrorKind::TimedOut | ErrorKind::HostUnreachable => Self::Unreachable,
                ErrorKind::ConnectionAborted
                | ErrorKind::ConnectionReset
                | ErrorKind::UnexpectedEof => Self::Transient,
                _ => Self::Permanent,
            },
            // With no network, a retry would only delay the message.
            _ => Self::Permanent,
        };
        variant(error.to_string())
    }
}

impl Downloader {
    /// Returns the content of the first of `urls` that `validate` accepts. `label` is shown in the
    /// progress bar.
    pub(super) fn download(
        &self,
        urls: &[String],
        label: &str,
        validate: Validator,
    ) -> Result<Vec<u8>, String> {
        let agent = self.build_agent();
        let mut errors = Vec::new();
        for url in urls {
            match self.download_with_retries(&agent, url, label, validate) {
                Ok(content) => return Ok(content),
                Err(error) => errors.push(error),
            }
        }
        errors.dedup();
        // The proxy's URL is not printed, because it may hold a password.
        errors.extend(self.proxy.iter().map(|proxy| {
            let (protocol, host, port) = (proxy.protocol(), proxy.host(), proxy.port());
            format!("the {protocol} proxy {host}:{port} is configured")
        }));
        Err(errors.join("; "))
    }

    fn download_with_retries(
        &self,
        agent: &Agent,
        url: &str,
        label: &str,
        validate: Validator,
    ) -> Result<Vec<u8>, String> {
        let origin = url.split('/').take(3).collect::<Vec<_>>().join("/");
        let lock_origins = || {
            self.unreachable_origins
                .lock()
                .expect("no panic holds this lock")
        };
        if lock_origins().contains(&origin) {
            return Err(format!("{origin} did not respond earlier in this run"));
        }
        let mut attempt = 1;
        loop {
            let result = fetch_url(agent, url, label).and_then(|content| {
                // A response without a length can be truncated with no other symptom.
                validate(&content).map_err(AttemptError::Transient)?;
                Ok(content)
            });
            match result {
                Ok(content) => return Ok(content),
                Err(AttemptError::Unreachable(_) | AttemptError::Transient(_))
                    if attempt < MAX_ATTEMPTS =>
                {
                    std::thread::sleep(self.retry_delay * attempt)
                }
                Err(AttemptError::Unreachable(error)) => {
                    lock_origins().insert(origin);
                    return Err(error);
                }
                Err(AttemptError::Transient(error) | AttemptError::Permanent(error)) => {
                    return Err(error);
                }
            }
            attempt += 1;
        }
    }

    fn build_agent(&self) -> Agent {
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, which public, checksummed files do not need"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(RootCerts::PlatformVerifier);
        Agent::config_builder()
            .tls_config(tls.build())
            .proxy(self.proxy.clone())
            .user_agent(concat!("reprise/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(self.connect_timeout))
            .timeout_connect(Some(self.connect_timeout))
            .timeout_per_read(Some(self.read_timeout))
            .build()
            .new_agent()
    }
}

/// Requests `url` once and returns the response body.
fn fetch_url(agent: &Agent, url: &str, label: &str) -> Result<Vec<u8>, AttemptError> {
    let mut response = agent.get(url).call()?;
    let body = response.body_mut();
    let template = "{msg} {wide_bar} {bytes}/{total_bytes} {eta}";
    let progress_bar = add_bar(template, body.content_length()).with_message(label.to_owned());
    let mut content = Vec::new();
    let mut reader = progress_bar.wrap_read(body.as_reader().take(MAX_FILE_BYTES + 1));
    match reader.read_to_end(&mut content) {
        Ok(size) if size as u64 > MAX_FILE_BYTES => Err(AttemptError::Permanent(format!(
            "the response exceeds {MAX_FILE_BYTES} bytes"
        ))),
        Ok(_) => Ok(content),
        Err(error) => Err(AttemptError::Transient(format!(
            "the response was truncated: {error}"
        ))),
    }
}
