//! The HTTP server and the web page of `reprise serve`.

mod access;
mod api;
mod http;
mod marks;

pub(crate) use api::Api;
pub(crate) use marks::MarkStore;

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use tiny_http::{Method, Request};

use access::AccessPolicy;
use api::MAX_UPLOAD_BYTES;
use http::{HttpError, ResponseBody, read_body, read_json};

/// An HTTP server on the loopback address that requires a random token in every URL.
pub(crate) struct Server {
    http: tiny_http::Server,
    access: AccessPolicy,
}

impl Server {
    /// Listens on `port`, or on any free port if `port` is 0.
    pub fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let access = AccessPolicy::new(listener.local_addr()?.port());
        // Connections inherit TCP_NODELAY. Without it a response's last packet waits 40 ms for an ACK.
        #[cfg(unix)]
        let listener = {
            use std::os::fd::OwnedFd;
            let socket = std::net::TcpStream::from(OwnedFd::from(listener));
            socket.set_nodelay(true)?;
            TcpListener::from(OwnedFd::from(socket))
        };
        let http = tiny_http::Server::from_listener(listener, None).map_err(io::Error::other)?;
        Ok(Self { http, access })
    }

    /// Returns the page's URL, including the token.
    pub fn format_url(&self) -> String {
        self.access.format_url()
    }

    /// Handles requests until the process exits or the socket fails.
    pub fn run(&self, api: &Api) -> io::Result<()> {
        std::thread::scope(|scope| {
            loop {
                let mut request = self.http.recv()?;
                // One thread per request, so that thumbnails load while a method builds its index.
                scope.spawn(move || {
                    let path = self.access.authorize_request(&request);
                    let result = path.and_then(|path| route_request(api, &path, &mut request));
                    http::send_response(request, result);
                });
            }
        })
    }
}

/// Dispatches on `path`, which is never used as a file path: images are addressed by index.
fn route_request(api: &Api, path: &str, request: &mut Request) -> Result<ResponseBody, HttpError> {
    let segments: Vec<&str> = path.split('/').collect();
    let serve_asset = |media_type, text: &str| Ok(ResponseBody::new(media_type, text.into()));
    match (request.method(), segments.as_slice()) {
        (Method::Get | Method::Head, segments) => match segments {
            [""] => serve_asset("text/html; charset=utf-8", include_str!("page.html")),
            ["page.css"] => serve_asset("text/css; charset=utf-8", include_str!("page.css")),
            ["page.js"] => serve_asset("text/javascript; charset=utf-8", include_str!("page.js")),
            ["api", "collection"] => Ok(api.describe_collection()),
            ["images", index, "small"] => api.get_thumbnail(index),
            ["images", index, "large"] => api.get_preview(index),
            _ => Err(HttpError::not_found()),
        },
        (Method::Post, ["api", "browse"]) => Ok(api.browse_images(&read_json(request)?)),
        (Method::Post, ["api", "example"]) => {
            api.describe_upload(&read_body(request, MAX_UPLOAD_BYTES)?)
        }
        (Method::Post, ["api", "marks"]) => api.update_marks(&read_json(request)?),
        (Method::Post, ["api", "rank"]) => api.rank_images(&read_json(request)?),
        (Method::Post, ["api", "export"]) => api.export_ranking(&read_json(request)?),
        _ => Err(HttpError::not_found()),
    }
}
