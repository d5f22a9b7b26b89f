//! Exact dollar amounts. JSON holds them as plain numbers; all sums are decimal.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};
use std::str::FromStr;

use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Finer than any provider bills, and coarse enough that amounts survive a JSON number.
const DECIMALS: u32 = 12;
const LARGEST: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(Decimal);

impl Usd {
    pub const ZERO: Self = Self(Decimal::ZERO);

    pub fn dollars(whole: u32) -> Self {
        Self(whole.into())
    }

    /// Reads a provider's figure, which may be a number or a string. Negative means "varies".
    pub fn from_json(value: &serde_json::Value) -> Option<Self> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).ok()
    }

    /// This rate times `quantity / per`.
    pub fn times(self, quantity: u64, per: u64) -> Self {
        Self((self.0.saturating_mul(quantity.into()) / Decimal::from(per)).round_dp(DECIMALS))
    }

    /// This rate per `unit_s` seconds, for `seconds` counted to the millisecond.
    pub fn for_seconds(self, seconds: f64, unit_s: u64) -> Self {
        self.times((seconds * 1000.0).round() as u64, unit_s * 1000)
    }

    /// To a hundredth of a cent, unless that would show a cost as nothing.
    pub fn for_reading(self) -> Self {
        Some(Self(self.0.round_dp(4))).filter(|rounded| *rounded != Self::ZERO).unwrap_or(self)
    }

    fn parse_signed(text: &str) -> Result<Self, String> {
        let amount = Decimal::from_str(text).or_else(|_| Decimal::from_scientific(text)).ok();
        let amount = amount.filter(|amount| amount.abs() <= LARGEST.into());
        amount.map(|amount| Self(amount.round_dp(DECIMALS))).ok_or("expected dollars, such as 2.50".into())
    }
}

impl FromStr for Usd {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount = Self::parse_signed(text.trim().trim_start_matches('$'))?;
        if amount < Self::ZERO { Err("an amount cannot be negative".into()) } else { Ok(amount) }
    }
}

/// At least cents, and every further digit that is not zero.
impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut amount = self.0.normalize();
        amount.rescale(amount.scale().max(2));
        write!(f, "${amount}")
    }
}

impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // By way of text, so that the float's shortest form has exactly these digits.
        serializer.serialize_f64(self.0.normalize().to_string().parse().map_err(serde::ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Usd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse_signed(&f64::deserialize(deserializer)?.to_string()).map_err(de::Error::custom)
    }
}

impl Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Usd {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl AddAssign for Usd {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usd {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}
