//! A case's result, as text or JSON.

use std::time::Instant;

use serde_json::{Map, Value, json};

pub struct Measurement {
    pub ms: f64,
    pub baseline: &'static str,
    pub baseline_ms: f64,
    /// Whatever else the case has measured.
    pub extra: Map<String, Value>,
}

impl Measurement {
    pub fn new(ms: f64, baseline: &'static str, baseline_ms: f64) -> Self {
        Self {
            ms,
            baseline,
            baseline_ms,
            extra: Map::new(),
        }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        let value = value.into();
        let rounded = value
            .as_f64()
            .filter(|_| value.is_f64())
            .map(|number| round(number).into());
        self.extra.insert(name.to_owned(), rounded.unwrap_or(value));
        self
    }

    pub fn print(mut self, case: &str, as_json: bool) {
        let Self {
            ms,
            baseline,
            baseline_ms,
            ..
        } = self;
        if as_json {
            let line = json!({"case": case, "ms": round(ms), "baseline": baseline, "baseline_ms": round(baseline_ms)});
            self.extra
                .extend(line.as_object().cloned().unwrap_or_default());
            println!("{}", Value::Object(self.extra));
        } else {
            let extra: Vec<_> = self
                .extra
                .iter()
                .map(|(name, value)| format!("{name} {value}"))
                .collect();
            println!(
                "{case:<14} {ms:>9.3} ms  {:>6.2}x  {baseline} {baseline_ms:.3} ms  {}",
                baseline_ms / ms,
                extra.join(", ")
            );
        }
    }
}

fn round(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples.get(samples.len() / 2).copied().unwrap_or(f64::NAN)
}

/// Milliseconds that `work` takes.
pub fn time<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    std::hint::black_box(work());
    start.elapsed().as_secs_f64() * 1e3
}
