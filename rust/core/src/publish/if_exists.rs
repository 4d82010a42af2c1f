//! What to do when the destination already holds a dataset.

use std::str::FromStr;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    Error,
    Overwrite,
    Append,
}

impl FromStr for IfExists {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "error" => Ok(Self::Error),
            "overwrite" => Ok(Self::Overwrite),
            "append" => Ok(Self::Append),
            _ => Err(Error::Value(format!(
                "if_exists must be one of 'error', 'overwrite', 'append', not {text:?}"
            ))),
        }
    }
}
