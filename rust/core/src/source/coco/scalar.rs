//! Single values, as loosely typed as exporters write them.

use std::fmt;

use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::source::names::check_name_len;

/// A value in which `7`, `7.0` and `"7"` are one and the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Loose")]
pub enum Scalar {
    #[default]
    Null,
    Integer(i64),
    /// The bits of a number that is not whole.
    Float(u64),
    Text(Box<str>),
}

impl Scalar {
    pub fn integer(&self) -> Option<i64> {
        if let Self::Integer(value) = *self { Some(value) } else { None }
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Integer(value) => Some(value as f64),
            Self::Float(bits) => Some(f64::from_bits(bits)),
            Self::Text(ref text) => text.parse().ok().filter(|value: &f64| value.is_finite()),
            Self::Null => None,
        }
    }

    pub fn text_len(&self) -> usize {
        if let Self::Text(text) = self { text.len() } else { 0 }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("null"),
            Self::Integer(value) => value.fmt(out),
            Self::Float(bits) => f64::from_bits(*bits).fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

impl TryFrom<Loose> for Scalar {
    type Error = String;

    fn try_from(value: Loose) -> Result<Self, String> {
        Ok(match value {
            Loose::Null => Self::Null,
            Loose::Flag(flag) => Self::Integer(flag.into()),
            Loose::Number(number) => match (number.as_i64(), number.as_f64()) {
                (Some(whole), _) => Self::Integer(whole),
                (_, Some(real)) if number.is_f64() && real as i64 as f64 == real => {
                    Self::Integer(real as i64)
                }
                (_, Some(real)) if number.is_f64() => Self::Float(real.to_bits()),
                _ => Self::Text(number.to_string().into()),
            },
            Loose::Text(text) => match check_name_len(text.as_bytes()).map(|()| text.trim())? {
                "" => Self::Null,
                "true" | "True" => Self::Integer(1),
                text => text.parse().map_or_else(|_| Self::Text(text.into()), Self::Integer),
            },
            Loose::List | Loose::Object { .. } => {
                return Err("expected a number or a string".into());
            }
        })
    }
}

/// An id, with its text if the file gives it as such, since tools tell `7` from `"7"`.
#[derive(Default, Deserialize)]
#[serde(try_from = "Loose")]
pub struct Id {
    pub key: Scalar,
    pub text: Option<Box<str>>,
}

impl Id {
    pub fn to_json(&self) -> serde_json::Value {
        let number = self.key.integer().filter(|_| self.text.is_none());
        number.map_or_else(|| self.to_string().into(), Into::into)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.text {
            Some(text) => text.fmt(out),
            None => self.key.fmt(out),
        }
    }
}

impl TryFrom<Loose> for Id {
    type Error = String;

    fn try_from(value: Loose) -> Result<Self, String> {
        let text = if let Loose::Text(text) = &value { Some(text.trim().into()) } else { None };
        Ok(Self { key: value.try_into()?, text })
    }
}

/// Any JSON value. What a list or an object holds is passed over, so that it takes no memory.
pub enum Loose {
    Null,
    Flag(bool),
    Number(serde_json::Number),
    Text(String),
    List,
    /// CVAT keeps a box's angle under this key of its attributes.
    Object {
        rotation: Option<f64>,
    },
}

impl Loose {
    pub fn number(self) -> Option<f64> {
        Scalar::try_from(self).ok()?.number()
    }
}

impl<'de> Deserialize<'de> for Loose {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LooseVisitor)
    }
}

struct LooseVisitor;

impl<'de> Visitor<'de> for LooseVisitor {
    type Value = Loose;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Loose, E> {
        Ok(Loose::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Loose, E> {
        Ok(Loose::Flag(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Loose, E> {
        Ok(Loose::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Loose, E> {
        Ok(Loose::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Loose, E> {
        Ok(serde_json::Number::from_f64(number).map_or(Loose::Null, Loose::Number))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Loose, E> {
        Ok(Loose::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Loose, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| Loose::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Loose, A::Error> {
        let mut rotation = None;
        while let Some(key) = map.next_key::<String>()? {
            match key == "rotation" {
                true => rotation = map.next_value::<Loose>()?.number(),
                false => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(Loose::Object { rotation })
    }
}
