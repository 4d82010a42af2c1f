//! What to do when the destination already holds a dataset.

use std::str::FromStr;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    Error,
    Overwrite,
    Append,
    /// As `Error`, but a dataset that equals the new one is taken for it. Users do not choose this:
    /// it is for a call that was interrupted after its commit.
    Repeat,
}

impl FromStr for IfExists {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "error" => Ok(Self::Error),
            "overwrite" => Ok(Self::Overwrite),
            "append" => Ok(Self::Append),
            "repeat" => Ok(Self::Repeat),
            _ => Err(Error::Value(format!(
                "if_exists must be one of 'error', 'overwrite', 'append', not {text:?}"
            ))),
        }
    }
}
