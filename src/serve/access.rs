//! Request authorization: the URL token and the same-origin checks.

use std::net::Ipv4Addr;

use subtle::ConstantTimeEq;
use tiny_http::{Method, Request};

use super::http::HttpError;

/// The token and the port that every request must name.
///
/// The token is the first path segment, so the page's relative URLs carry it. A cookie would be
/// sent to every port of the host, including those of other accounts' servers.
pub struct AccessPolicy {
    token: String,
    port: u16,
}

impl AccessPolicy {
    /// Generates a 128-bit token from the thread's OS-seeded CSPRNG.
    pub fn new(port: u16) -> Self {
        let token = format!("{:032x}", rand::random::<u128>());
        Self { token, port }
    }

    /// Returns the page's URL, including the token.
    pub fn format_url(&self) -> String {
        format!(
            "http://{}:{}/{}/",
            Ipv4Addr::LOCALHOST,
            self.port,
            self.token
        )
    }

    /// Returns the path of `request` after `/TOKEN/`, without the query string, or a 403 error.
    pub fn authorize_request(&self, request: &Request) -> Result<String, HttpError> {
        let url = request.url().split('?').next().unwrap_or_default();
        let (token, path) = url
            .strip_prefix('/')
            .and_then(|url| url.split_once('/'))
            .unwrap_or_default();
        if !bool::from(token.as_bytes().ct_eq(self.token.as_bytes())) {
            return Err(HttpError::new(
                403,
                "the access token is missing or belongs to an earlier run; \
                 open the complete URL that reprise serve printed, including its final slash",
            ));
        }
        let is_navigation = *request.method() == Method::Get && path.is_empty();
        if !self.is_same_origin(request, is_navigation) {
            let port = self.port;
            let message = format!("requests must come from the page at 127.0.0.1:{port}");
            return Err(HttpError::new(403, message));
        }
        Ok(path.into())
    }

    /// Checks the headers that another site cannot forge, even with DNS rebinding. A navigation to
    /// the page itself may come from a link on any site.
    fn is_same_origin(&self, request: &Request, is_navigation: bool) -> bool {
        let get_values = |name: &'static str| {
            let headers = request.headers().iter();
            headers
                .filter(move |header| header.field.equiv(name))
                .map(|header| header.value.as_str())
        };
        let is_server_authority = |authority: &str| {
            let (host, port) = authority.split_once(':').unwrap_or((authority, "80"));
            (host == "127.0.0.1" || host.eq_ignore_ascii_case("localhost"))
                && port == self.port.to_string()
        };
        get_values("Host").count() == 1
            && get_values("Host").all(is_server_authority)
            && get_values("Origin").all(|origin| {
                origin
                    .strip_prefix("http://")
                    .is_some_and(is_server_authority)
            })
            && (is_navigation
                || get_values("Sec-Fetch-Site").all(|site| matches!(site, "same-origin" | "none")))
    }
}
