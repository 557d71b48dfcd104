//! The one estimate of how many tokens a text has. What providers report corrects it.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::settings::ModelName;

/// Fewer than prose has, since code and JSON take more tokens.
const FIRST_GUESS: f64 = 3.0;
/// A report outside this counts something else, such as only the tokens that were not cached.
const BELIEVABLE: std::ops::RangeInclusive<f64> = 1.0..=6.0;
/// In a smaller prompt, the provider's own framing is too much of the count.
const MIN_SAMPLE_BYTES: usize = 2_000;

/// By model, for as long as the process lives.
static MEASURED: Mutex<BTreeMap<String, f64>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    bytes_per_token: f64,
}

impl Default for Estimate {
    fn default() -> Self {
        Self { bytes_per_token: FIRST_GUESS }
    }
}

impl Estimate {
    pub(super) fn of(model: &ModelName) -> Self {
        let measured = MEASURED.lock().get(&model.to_string()).copied();
        Self { bytes_per_token: measured.unwrap_or(FIRST_GUESS) }
    }

    /// The provider has counted `tokens` in a prompt of `bytes`.
    pub(super) fn correct(model: &ModelName, bytes: usize, tokens: u64) {
        let measured = bytes as f64 / tokens as f64;
        if bytes >= MIN_SAMPLE_BYTES && BELIEVABLE.contains(&measured) {
            MEASURED.lock().insert(model.to_string(), measured);
        }
    }

    pub(crate) fn tokens(self, bytes: usize) -> usize {
        (bytes as f64 / self.bytes_per_token).ceil() as usize
    }

    pub(crate) fn bytes(self, tokens: usize) -> usize {
        (tokens as f64 * self.bytes_per_token) as usize
    }
}
