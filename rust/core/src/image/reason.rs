//! Why an image cannot be used.

/// Its text is worded to follow the image's path and a colon. The manual lists how each starts.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("the file is empty")]
    Empty,
    #[error("not an image: {0}")]
    NotAnImage(String),
    /// What is not read, and what to do about it.
    #[error("unsupported {0}")]
    Unsupported(String),
    /// The name of the file's format.
    #[error("truncated {0}: the file ends before the image does")]
    Truncated(&'static str),
    /// The name of the file's format, where that is known, and the cause.
    #[error("corrupt{}: {}", .0.map(|format| format!(" {format}")).unwrap_or_default(), .1)]
    Corrupt(Option<&'static str>, String),
    #[error("too large: {0}")]
    TooLarge(String),
    /// Its mask or its boxes might lie either way.
    #[error(
        "EXIF turns the photograph, and nothing shows whether this was drawn before or after that; \
         give drawn_on=\"stored\" or drawn_on=\"upright\""
    )]
    Undecided,
    /// A cause that lies outside the image's own bytes, such as its annotation or a transform.
    #[error("{0}")]
    Other(String),
}

impl Reason {
    pub fn nearly_black() -> Self {
        "it would come out nearly black, as 12 bits in a 16-bit file do; say which stored samples \
         become 0 and 255 with value_range=(low, high), or keep them with dtype=\"uint16\" or \
         \"float32\""
            .into()
    }
}

impl From<String> for Reason {
    fn from(text: String) -> Self {
        Self::Other(text)
    }
}

impl From<&str> for Reason {
    fn from(text: &str) -> Self {
        Self::Other(text.into())
    }
}

impl From<Reason> for String {
    fn from(reason: Reason) -> Self {
        reason.to_string()
    }
}
