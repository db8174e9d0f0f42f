use std::num::NonZeroU32;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use codegrep::support::system::lock;

/// An allowance that refills steadily, up to one minute's worth. It may go into debt.
pub(super) struct Bucket {
    per_minute: f64,
    level: Mutex<Level>,
}

struct Level {
    amount: f64,
    at: Instant,
}

impl Bucket {
    pub(super) fn full(per_minute: NonZeroU32) -> Self {
        let per_minute = f64::from(per_minute.get());
        Self { per_minute, level: Mutex::new(Level { amount: per_minute, at: Instant::now() }) }
    }

    /// Takes `amount` if at least one is left, and otherwise says how long that will take.
    pub(super) fn take(&self, amount: u32, now: Instant) -> Result<(), Duration> {
        let mut level = lock(&self.level);
        self.refill(&mut level, now);
        if level.amount < 1.0 {
            return Err(Duration::from_secs_f64((1.0 - level.amount) / self.per_minute * 60.0));
        }
        level.amount -= f64::from(amount);
        Ok(())
    }

    /// Corrects an estimate that was taken earlier.
    pub(super) fn settle(&self, taken: u32, used: u32, now: Instant) {
        let mut level = lock(&self.level);
        self.refill(&mut level, now);
        level.amount += f64::from(taken) - f64::from(used);
    }

    fn refill(&self, level: &mut Level, now: Instant) {
        let minutes = now.saturating_duration_since(level.at).as_secs_f64() / 60.0;
        level.amount = (level.amount + minutes * self.per_minute).min(self.per_minute);
        level.at = level.at.max(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_debt_is_paid_off_and_idle_time_saves_only_a_minute() {
        let bucket = Bucket::full(NonZeroU32::new(60).unwrap());
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        bucket.take(10, at(0)).unwrap();
        bucket.settle(10, 89, at(0));
        assert_eq!(bucket.take(1, at(0)), Err(Duration::from_secs(30)));
        assert!(bucket.take(1, at(29)).is_err());
        assert!(bucket.take(1, at(31)).is_ok());
        assert_eq!((0..100).filter(|_| bucket.take(1, at(9000)).is_ok()).count(), 60);
    }
}
