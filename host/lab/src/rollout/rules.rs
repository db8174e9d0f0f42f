//! Rewards and advantages.

use codegrep::Stopped;

use super::Episode;

/// The calls a turn at which CodeGrep's efficiency factors bend.
const USUAL_CALLS: f64 = 4.0;
/// Rewards that differ by less are equal but for rounding, which a division would magnify.
const LEAST_DEVIATION: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reward {
    V1,
    V2,
    V3,
    CodeScout,
}

/// What the efficiency factor multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    Advantage,
    Reward,
    Off,
}

/// What a reward's distance from its group's mean is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// The group's sample deviation.
    Group,
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub reward: Reward,
    pub efficiency: Layer,
    pub scale: Scale,
    /// An episode of exactly this many turns gets 1 more.
    pub bonus_turns: Option<u32>,
}

impl Rules {
    /// As the reward's paper has them.
    pub fn of(reward: Reward) -> Self {
        let (efficiency, scale) = match reward {
            Reward::V1 => (Layer::Reward, Scale::Group),
            Reward::V2 | Reward::V3 => (Layer::Advantage, Scale::Group),
            Reward::CodeScout => (Layer::Off, Scale::None),
        };
        Self { reward, efficiency, scale, bonus_turns: None }
    }

    /// Sets the efficiency, reward and advantage of each episode of a group.
    pub(super) fn apply(&self, group: &mut [Episode]) {
        for episode in group.iter_mut() {
            episode.efficiency = self.efficiency_of(episode);
            episode.reward = self.earned_by(episode) * self.factor_at(Layer::Reward, episode);
        }
        let count = group.len() as f64;
        let mean = group.iter().map(|episode| episode.reward).sum::<f64>() / count;
        let squares: f64 = group.iter().map(|episode| (episode.reward - mean).powi(2)).sum();
        let deviation = (squares / (count - 1.0).max(1.0)).sqrt();
        let unit = if self.scale == Scale::Group { deviation } else { 1.0 };
        for episode in group {
            let factor = self.factor_at(Layer::Advantage, episode);
            episode.advantage =
                if deviation < LEAST_DEVIATION || factor == 0.0 || self.masks(episode) {
                    0.0
                } else {
                    (episode.reward - mean) / unit * factor
                };
        }
    }

    /// CodeScout does not learn from an episode that ran out of turns, though it counts in the mean.
    fn masks(&self, episode: &Episode) -> bool {
        let gave_no_answer = episode.stopped == Some(Stopped::Turns) && episode.files.is_empty();
        self.reward == Reward::CodeScout && gave_no_answer
    }

    fn earned_by(&self, episode: &Episode) -> f64 {
        let scores = &episode.scores;
        let for_answer = match self.reward {
            Reward::V2 | Reward::V3 if episode.calls == 0 => 0.0,
            Reward::V1 | Reward::V2 => (scores.files_f05 + scores.lines_f05) / 2.0,
            Reward::V3 => scores.files_f05,
            Reward::CodeScout => scores.file_f1 + scores.module_f1 + scores.function_f1,
        };
        for_answer + f64::from(self.bonus_turns == Some(episode.turns))
    }

    fn efficiency_of(&self, episode: &Episode) -> f64 {
        let load = f64::from(episode.calls) / f64::from(episode.turns) / USUAL_CALLS;
        match self.reward {
            Reward::V1 => 1.0 / load.max(1.0),
            _ => load.min(1.0).sqrt(),
        }
    }

    fn factor_at(&self, layer: Layer, episode: &Episode) -> f64 {
        if self.efficiency == layer { episode.efficiency } else { 1.0 }
    }
}

#[cfg(test)]
mod tests;
