//! Decides which conversation has which row of the KV cache.
//!
//! A row is busy while it has a job. Afterwards it is only a cache of that conversation's tokens,
//! and any other job may take it. So an idle conversation never keeps a request waiting.

use std::cmp::Reverse;
use std::ops::{Index, IndexMut, Range};
use std::sync::{Arc, Weak};

use super::kv::{Filled, Storage};

/// The largest batch.
pub(super) const MAX_ROWS: usize = 16;
/// Below this, growing in steps costs more than it saves.
const MIN_CAPACITY: usize = 1024;
const CAPACITY_STEP: usize = 64;

/// The identity of one conversation.
pub(super) struct Owner {
    /// Prefixes are shared only between conversations of one tenant.
    pub(super) tenant: Arc<str>,
}

pub(super) struct Row<Job> {
    /// The tokens whose keys and values the row holds.
    pub(super) tokens: Vec<u32>,
    pub(super) job: Option<Job>,
    /// The most tokens that the job will hold.
    reserved: usize,
    owner: Weak<Owner>,
    tenant: Option<Arc<str>>,
    /// When it last got a job, counted in admissions.
    pub(super) admitted: u64,
}

impl<Job> Row<Job> {
    fn empty() -> Self {
        let tokens = Vec::new();
        Self { tokens, job: None, reserved: 0, owner: Weak::new(), tenant: None, admitted: 0 }
    }

    fn belongs_to(&self, owner: &Arc<Owner>) -> bool {
        std::ptr::eq(self.owner.as_ptr(), Arc::as_ptr(owner))
    }

    /// Whether its conversation may come back for it.
    fn is_wanted(&self) -> bool {
        self.owner.strong_count() > 0
    }

    fn shared(&self, tenant: &str, prompt: &[u32]) -> usize {
        if self.tenant.as_deref() != Some(tenant) {
            return 0;
        }
        self.tokens.iter().zip(prompt).take_while(|(held, asked)| held == asked).count()
    }
}

pub(super) struct Rows<Job> {
    rows: Vec<Row<Job>>,
    /// Tokens that each row can hold.
    capacity: usize,
    /// Tokens that all rows together can hold.
    budget: usize,
    /// Tokens that one conversation can reach.
    context: usize,
    admissions: u64,
}

impl<Job> Rows<Job> {
    pub(super) fn new(budget: usize, context: usize) -> Self {
        Self { rows: Vec::new(), capacity: 0, budget, context, admissions: 0 }
    }

    pub(super) fn iter(&self) -> std::slice::Iter<'_, Row<Job>> {
        self.rows.iter()
    }

    /// Forgets all that the cache holds, and returns the jobs that were running.
    pub(super) fn clear(&mut self) -> Vec<Job> {
        self.capacity = 0;
        self.rows.drain(..).filter_map(|row| row.job).collect()
    }

    pub(super) fn retain_jobs(&mut self, keep: impl Fn(&Job) -> bool) {
        for row in &mut self.rows {
            row.job.take_if(|job| !keep(job));
        }
    }

    /// Finds an idle row with room for `length` tokens, and leaves in it only what `prompt` starts
    /// with. `None` means that a running job has to end first. `length` is at most the context.
    pub(super) fn claim(
        &mut self,
        storage: &mut impl Storage,
        owner: &Arc<Owner>,
        prompt: &[u32],
        length: usize,
    ) -> ort::Result<Option<usize>> {
        let Some(capacity) = self.capacity_for(owner, length) else { return Ok(None) };
        if capacity != self.capacity {
            self.reshape(storage, capacity, owner)?;
        }
        // The last token has to be run in any case, for its logits.
        let reusable = &prompt[..prompt.len() - 1];
        let idle = self.rows.iter().enumerate().filter(|(_, row)| row.job.is_none());
        let best = idle.min_by_key(|(_, row)| {
            let shared = row.shared(&owner.tenant, reusable);
            let gain = if row.is_wanted() { 0 } else { shared };
            // A finished conversation's row comes before an empty one, whose memory is untouched.
            let foreign = row.tenant.as_ref() != Some(&owner.tenant);
            (!row.belongs_to(owner), row.is_wanted(), Reverse(gain), foreign, row.admitted)
        });
        let Some((index, _)) = best else { return Ok(None) };

        self.admissions += 1;
        let row = &mut self.rows[index];
        row.tokens.truncate(row.shared(&owner.tenant, reusable));
        row.reserved = length;
        row.owner = Arc::downgrade(owner);
        row.tenant = Some(owner.tenant.clone());
        row.admitted = self.admissions;
        Ok(Some(index))
    }

    /// Copies into a row the longest start of `prompt` that any row of its tenant holds.
    pub(super) fn borrow_prefix(
        &mut self,
        storage: &mut impl Storage,
        index: usize,
        prompt: &[u32],
    ) -> ort::Result<()> {
        let reusable = &prompt[..prompt.len() - 1];
        let tenant = self.rows[index].tenant.as_deref().unwrap_or_default();
        let offers = self.rows.iter().enumerate();
        let best = offers
            .map(|(row, other)| Filled { row, tokens: other.shared(tenant, reusable) })
            .max_by_key(|offer| offer.tokens);
        if let Some(offer) = best.filter(|offer| offer.tokens > self.rows[index].tokens.len()) {
            storage.copy(offer, index)?;
            self.rows[index].tokens = prompt[..offer.tokens].to_vec();
        }
        Ok(())
    }

    /// Makes neighbours of the rows that `chosen` selects, with the fewest swaps.
    pub(super) fn gather(
        &mut self,
        storage: &mut impl Storage,
        chosen: impl Fn(&Row<Job>) -> bool,
    ) -> ort::Result<Range<usize>> {
        let marks: Vec<bool> = self.rows.iter().map(chosen).collect();
        let count = marks.iter().filter(|&&mark| mark).count();
        let gaps_in = |window: Range<usize>| window.filter(|&index| !marks[index]);
        let start = (0..=marks.len() - count)
            .min_by_key(|&start| gaps_in(start..start + count).count())
            .unwrap_or(0);
        let window = start..start + count;
        let strays = (0..marks.len()).filter(|index| marks[*index] && !window.contains(index));
        for (stray, gap) in strays.zip(gaps_in(window.clone())) {
            storage.swap(self.filled(stray), self.filled(gap))?;
            self.rows.swap(stray, gap);
        }
        Ok(window)
    }

    /// The capacity at which one more job fits: with every row that is still wanted if that is
    /// possible, or else with the busy ones.
    fn capacity_for(&self, owner: &Arc<Owner>, length: usize) -> Option<usize> {
        let fit = |with_idle: bool| {
            let held = self.rows.iter().filter_map(|row| match row.job {
                Some(_) => Some(row.reserved),
                None if with_idle && row.is_wanted() && !row.belongs_to(owner) => {
                    Some(row.tokens.len())
                }
                None => None,
            });
            let (count, longest) = held.fold((1, length), |(n, most), one| (n + 1, most.max(one)));
            if count <= self.rows.len() && longest <= self.capacity {
                return Some(self.capacity);
            }
            // Attention on a CPU works on whole rows, so spare room costs time at every step.
            let roomy = (longest + longest / 8).max(MIN_CAPACITY).next_multiple_of(CAPACITY_STEP);
            let roomy = roomy.min(self.context).min(self.budget / count);
            (count <= MAX_ROWS && longest <= roomy).then_some(roomy)
        };
        fit(true).or_else(|| fit(false))
    }

    fn reshape(
        &mut self,
        storage: &mut impl Storage,
        capacity: usize,
        owner: &Arc<Owner>,
    ) -> ort::Result<()> {
        let count = (self.budget / capacity).min(MAX_ROWS);
        let mut order: Vec<usize> = (0..self.rows.len()).collect();
        order.sort_by_key(|&index| {
            let row = &self.rows[index];
            (row.job.is_none(), !row.belongs_to(owner), !row.is_wanted(), Reverse(row.admitted))
        });
        order.truncate(count);
        for row in &mut self.rows {
            row.tokens.truncate(capacity);
        }
        let kept: Vec<Filled> = order.iter().map(|&index| self.filled(index)).collect();
        storage.reshape(capacity, &kept)?;
        let take = |index: usize| std::mem::replace(&mut self.rows[index], Row::empty());
        self.rows = order.into_iter().map(take).collect();
        self.rows.resize_with(count, Row::empty);
        self.capacity = capacity;
        Ok(())
    }

    fn filled(&self, row: usize) -> Filled {
        Filled { row, tokens: self.rows[row].tokens.len() }
    }
}

impl<Job> Index<usize> for Rows<Job> {
    type Output = Row<Job>;

    fn index(&self, index: usize) -> &Row<Job> {
        &self.rows[index]
    }
}

impl<Job> IndexMut<usize> for Rows<Job> {
    fn index_mut(&mut self, index: usize) -> &mut Row<Job> {
        &mut self.rows[index]
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    const BUDGET: usize = 6000;

    /// Holds each token with the tenant that ran it, in place of its keys and values.
    #[derive(Default)]
    struct Ledger {
        rows: Vec<Vec<(u32, Arc<str>)>>,
        capacity: usize,
    }

    impl Storage for Ledger {
        fn copy(&mut self, from: Filled, to: usize) -> ort::Result<()> {
            self.rows[to] = self.rows[from.row][..from.tokens].to_vec();
            Ok(())
        }

        fn swap(&mut self, first: Filled, second: Filled) -> ort::Result<()> {
            self.rows[first.row].truncate(first.tokens);
            self.rows[second.row].truncate(second.tokens);
            self.rows.swap(first.row, second.row);
            Ok(())
        }

        fn reshape(&mut self, capacity: usize, kept: &[Filled]) -> ort::Result<()> {
            self.rows = kept.iter().map(|k| self.rows[k.row][..k.tokens].to_vec()).collect();
            assert!(self.rows.len() <= BUDGET / capacity);
            self.rows.resize(BUDGET / capacity, Vec::new());
            self.capacity = capacity;
            Ok(())
        }
    }

    fn owner(index: usize) -> Arc<Owner> {
        Arc::new(Owner { tenant: (index % 2).to_string().into() })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, ..crate::seeded() })]

        #[test]
        fn rows_hold_what_they_claim_and_an_idle_cache_admits_anything(
            steps in vec((0..6_usize, 0..4_u8, prop_oneof![1..600_usize, 1..=BUDGET], 0..600_usize), 1..40),
        ) {
            let (mut rows, mut ledger) = (Rows::<usize>::new(BUDGET, BUDGET), Ledger::default());
            let mut owners: Vec<_> = (0..6).map(owner).collect();
            for (who, action, length, common) in steps {
                let jobs = |rows: &Rows<usize>| {
                    let mut jobs: Vec<_> = rows.iter().filter_map(|row| row.job).collect();
                    jobs.sort_unstable();
                    jobs
                };
                rows.retain_jobs(|&job| job != who);
                let mut running = jobs(&rows);
                match action {
                    0 => owners[who] = owner(who),
                    1 => {
                        let window = rows.gather(&mut ledger, |row| row.job.is_some()).unwrap();
                        prop_assert_eq!(window.len(), running.len());
                        prop_assert!(window.into_iter().all(|index| rows[index].job.is_some()));
                    }
                    _ => {
                        let prompt: Vec<u32> =
                            (0..length).map(|at| if at < common { 9 } else { who as u32 }).collect();
                        let claimed = rows.claim(&mut ledger, &owners[who], &prompt, length).unwrap();
                        prop_assert!(claimed.is_some() || !running.is_empty());
                        if let Some(index) = claimed {
                            rows[index].job = Some(who);
                            running.push(who);
                            running.sort_unstable();
                            rows.borrow_prefix(&mut ledger, index, &prompt).unwrap();
                            let held = rows[index].tokens.len();
                            prop_assert!(held < length);
                            let tenant = &owners[who].tenant;
                            ledger.rows[index].truncate(held);
                            ledger.rows[index].extend(prompt[held..].iter().map(|&t| (t, tenant.clone())));
                            rows[index].tokens = prompt;
                        }
                    }
                }
                prop_assert_eq!(jobs(&rows), running);
                for (row, stored) in rows.iter().zip(&ledger.rows) {
                    prop_assert!(row.job.is_none() || row.tokens.len() == row.reserved);
                    prop_assert!(row.tokens.len() <= ledger.capacity.min(stored.len()));
                    for (token, (held, tenant)) in row.tokens.iter().zip(stored) {
                        prop_assert!(token == held && row.tenant.as_ref() == Some(tenant));
                    }
                }
            }
        }
    }
}
