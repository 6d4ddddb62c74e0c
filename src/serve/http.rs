//! Request body limits, error responses and response headers.

use std::io::Read;

use serde::de::DeserializeOwned;
use tiny_http::{Header, Request, Response};

use crate::text;

/// Enough for a mark on each of 100,000 images.
const MAX_JSON_BYTES: u64 = 4_000_000;

/// These prevent other sites from framing the page or embedding its images, exclude the token from
/// `Referer`, and exclude the images from the browser's disk cache.
const SECURITY_HEADERS: [(&str, &str); 5] = [
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
    ("Cache-Control", "no-store"),
];

/// A response body and its media type.
pub struct ResponseBody {
    media_type: &'static str,
    content: Vec<u8>,
}

impl ResponseBody {
    pub fn new(media_type: &'static str, content: Vec<u8>) -> Self {
        Self {
            media_type,
            content,
        }
    }

    pub fn from_json(value: &serde_json::Value) -> Self {
        Self::new("application/json", value.to_string().into())
    }
}

/// An HTTP error status and the message that the page displays.
pub struct HttpError {
    status: u16,
    message: String,
}

impl HttpError {
    pub fn new(status: u16, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { status, message }
    }

    /// Status 404.
    pub fn not_found() -> Self {
        Self::new(404, "no resource at this URL")
    }

    /// Status 422: the request is well formed but cannot be processed.
    pub fn unprocessable(message: impl ToString) -> Self {
        Self::new(422, message)
    }
}

/// Reads the body of `request`, or fails with status 413 if it exceeds `max_bytes`.
pub fn read_body(request: &mut Request, max_bytes: u64) -> Result<Vec<u8>, HttpError> {
    let check_length = |length: usize| {
        if length as u64 <= max_bytes {
            return Ok(());
        }
        let limit = text::format_bytes(max_bytes);
        Err(HttpError::new(
            413,
            format!("the upload is larger than the limit of {limit}"),
        ))
    };
    check_length(request.body_length().unwrap_or(0))?;
    let mut content = Vec::new();
    let result = request
        .as_reader()
        .take(max_bytes + 1)
        .read_to_end(&mut content);
    check_length(result.map_err(|error| HttpError::new(400, error))?)?;
    Ok(content)
}

/// Deserializes the body of `request` from JSON.
pub fn read_json<T: DeserializeOwned>(request: &mut Request) -> Result<T, HttpError> {
    serde_json::from_slice(&read_body(request, MAX_JSON_BYTES)?)
        .map_err(|error| HttpError::new(400, error))
}

/// Sends `result` with [`SECURITY_HEADERS`].
pub fn send_response(request: Request, result: Result<ResponseBody, HttpError>) {
    let (status, body) = match result {
        Ok(body) => (200, body),
        Err(HttpError { status, message }) => (
            status,
            ResponseBody::new("text/plain; charset=utf-8", message.into()),
        ),
    };
    let mut response = Response::from_data(body.content).with_status_code(status);
    for (name, value) in SECURITY_HEADERS
        .into_iter()
        .chain([("Content-Type", body.media_type)])
    {
        response.add_header(Header::from_bytes(name, value).expect("the headers are ASCII"));
    }
    // A browser closes the connection when it cancels a request, which is not a server error.
    request.respond(response).ok();
}
