//! Prices and context windows: a small dated table, which the settings override.

use crate::settings::{ModelFacts, ModelName};

const TABLE: &str = include_str!("prices.tsv");

/// What one call used. Providers send running totals, so the latest replaces the earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    /// Cache reads and writes included.
    pub(crate) input: u64,
    pub(crate) cache_read: u64,
    pub(crate) cache_write: u64,
    /// Reasoning included.
    pub(crate) output: u64,
    pub(crate) cost: Option<f64>,
}

/// US dollars for a million tokens of input, cache reads, cache writes and output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Price {
    pub(crate) rates: [f64; 4],
    /// The rates for a prompt of more than so many tokens.
    long: Option<(u64, [f64; 4])>,
}

impl Price {
    pub(super) const FREE: Self = Self { rates: [0.0; 4], long: None };

    pub(super) fn of(facts: &ModelFacts) -> Option<Self> {
        let (input, output) = facts.input_price.zip(facts.output_price)?;
        let rates = [
            input,
            facts.cache_read_price.unwrap_or(input),
            facts.cache_write_price.unwrap_or(input),
            output,
        ];
        Some(Self { rates, long: None })
    }

    pub(super) fn cost(self, usage: Usage) -> f64 {
        let rates = self
            .long
            .filter(|(from, _)| usage.input > *from)
            .map_or(self.rates, |(_, rates)| rates);
        let fresh = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
        let tokens = [fresh, usage.cache_read, usage.cache_write, usage.output];
        tokens.into_iter().zip(rates).map(|(tokens, rate)| tokens as f64 * rate).sum::<f64>() / 1e6
    }
}

/// The context window and the price. A dated snapshot counts as its model, and nothing else does.
pub(super) fn look_up(model: &ModelName) -> Option<(usize, Price)> {
    let wanted = model.to_string().to_lowercase();
    let is_date = |suffix: &str| {
        suffix.len() > 8
            && suffix.starts_with("-20")
            && suffix.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit())
    };
    let (_, figures) = TABLE.lines().filter_map(|row| row.split_once('\t')).find(|(name, _)| {
        wanted.strip_prefix(name).is_some_and(|rest| rest.is_empty() || is_date(rest))
    })?;
    let figures: Vec<f64> = figures.split('\t').map(str::parse).collect::<Result<_, _>>().ok()?;
    let rates = |at: usize| figures.get(at..at + 4)?.try_into().ok();
    let long = figures.get(5).map(|from| *from as u64).zip(rates(6));
    Some((*figures.first()? as usize, Price { rates: rates(1)?, long }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn price(name: &str) -> Option<Price> {
        look_up(&name.to_owned().try_into().unwrap()).map(|(_, price)| price)
    }

    #[test]
    fn every_row_is_found_and_no_relative_borrows_its_price() {
        for row in TABLE.lines().filter(|row| !row.starts_with('#')) {
            assert!(price(row.split('\t').next().unwrap()).is_some(), "{row}");
        }
        assert_eq!(price("openai/gpt-4.1-2025-04-14"), price("openai/gpt-4.1"));
        assert_eq!(price("openai/gpt-4.1-huge"), None);
    }

    #[test]
    fn cached_tokens_and_long_prompts_have_their_own_rates() {
        let price =
            Price { rates: [2.0, 0.5, 3.0, 10.0], long: Some((1_000_000, [4.0, 1.0, 6.0, 20.0])) };
        let usage = Usage {
            input: 1_000_000,
            cache_read: 500_000,
            cache_write: 250_000,
            output: 100_000,
            cost: None,
        };
        assert_eq!(price.cost(usage), 0.5 + 0.25 + 0.75 + 1.0);
        assert_eq!(price.cost(Usage { input: 2_000_000, ..Usage::default() }), 8.0);
    }
}
