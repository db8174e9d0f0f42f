//! Chooses the files that a count returns when it is to `keep` only so many. The weights and the
//! names are the policy's, and `wit/repository.wit` states the rule.

use codegrep_conventions::paths::{self, Role};
use codegrep_conventions::words::fold;
use codegrep_core::Cancel;
use codegrep_core::call::Keep;
use rustc_hash::FxHashMap;

use super::columns::Columns;
use super::counter::Counter;
use super::lexicon::Lexicon;
use crate::{count, parallel};

/// One file in this many is kept, up to some times the least.
const SPREAD: usize = 10;
const MOST_TIMES: usize = 4;
const OTHER_ROLES_PART: usize = 4;
const RARE_TERM_HOLDERS: usize = 16;
const BEST_HOLDERS: usize = 4;
const FILES_OF_A_NAME: usize = 100;
/// BM25's constants, and what a term in the path is worth beside one in the text.
const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.4;
const IN_PATH: f32 = 2.0;

/// Of `rows`, which are in order, those to keep, each with the number of files that it stands for.
pub(super) fn narrow(
    columns: &Columns,
    rows: &[u32],
    keep: &Keep,
    lexicon: &Lexicon,
    cancel: &Cancel,
) -> Vec<(u32, u32)> {
    let mut places = vec![None; columns.rows.len()];
    (0_u32..).zip(rows).for_each(|(place, &row)| places[row as usize] = Some(place));
    let choice = Choice { columns, rows, places };
    let (scores, roles) = choice.scores_and_roles(keep, lexicon, cancel);
    // Each role has its own share, or a project's tests and vendored code would crowd out its source.
    let mut by_role: Vec<(Role, Vec<u32>)> = Vec::new();
    for (place, &role) in (0..).zip(&roles) {
        match by_role.iter_mut().find(|(other, _)| *other == role) {
            Some((_, places)) => places.push(place),
            None => by_role.push((role, vec![place])),
        }
    }
    let share = |role: Role, files: usize| {
        let least = keep.files as usize;
        let all = (files / SPREAD).clamp(least, least.saturating_mul(MOST_TIMES));
        all.div_ceil(if role == Role::Source { 2 } else { 2 * OTHER_ROLES_PART })
    };

    let best = |mut places: Vec<u32>, most: usize| {
        if places.len() > most {
            let score = |place: &u32| scores[*place as usize];
            places
                .select_nth_unstable_by(most, |a, b| score(b).total_cmp(&score(a)).then(a.cmp(b)));
        }
        places[..most.min(places.len())].to_vec()
    };
    let best_holders = |(): &mut (), holders: &Vec<(u32, u32)>| {
        let mut holders: Vec<_> = choice.placed(holders).map(|(place, _)| place).collect();
        if holders.len() > RARE_TERM_HOLDERS {
            holders.retain(|&place| roles[place as usize] == Role::Source);
        }
        let is_rare = holders.len() <= RARE_TERM_HOLDERS;
        best(holders, if is_rare { RARE_TERM_HOLDERS } else { BEST_HOLDERS })
    };
    let mut kept = parallel::map(&columns.by_term, || (), best_holders);
    kept.extend(by_role.iter().map(|(role, it)| best(it.clone(), share(*role, it.len()))));
    kept.extend(choice.named(&keep.names).map(|places| best(places, FILES_OF_A_NAME)));
    let mut stands_for = vec![0; rows.len()];
    kept.into_iter().flatten().for_each(|place| stands_for[place as usize] = 1);

    for (role, mut rest) in by_role {
        let samples = share(role, rest.len()).div_ceil(2);
        rest.retain(|&place| stands_for[place as usize] == 0);
        for run in rest.chunks(rest.len().div_ceil(samples).max(1)) {
            // A fixed step could fall in with a layout, and pick only headers.
            let pick = u64::from(run[0]).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
            stands_for[run[pick as usize % run.len()] as usize] = count(run.len());
        }
    }
    rows.iter().copied().zip(stands_for).filter(|&(_, files)| files > 0).collect()
}

/// A file's place is its position among `rows`, which does not depend on what was cached.
struct Choice<'a> {
    columns: &'a Columns,
    rows: &'a [u32],
    places: Vec<Option<u32>>,
}

impl Choice<'_> {
    fn placed(&self, holders: &[(u32, u32)]) -> impl Iterator<Item = (u32, u32)> {
        holders.iter().filter_map(|&(row, count)| Some((self.places[row as usize]?, count)))
    }

    fn scores_and_roles(
        &self,
        keep: &Keep,
        lexicon: &Lexicon,
        cancel: &Cancel,
    ) -> (Vec<f32>, Vec<Role>) {
        let words = || self.rows.iter().map(|&row| self.columns.rows[row as usize].1);
        let total = self.rows.len() as f32;
        let mean_words = (words().map(u64::from).sum::<u64>() as f32 / total).max(1.0);
        let damping = |words| 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * words as f32 / mean_words;
        let damping: Vec<_> = words().map(|words| SATURATION * damping(words)).collect();

        let mut scores = vec![0.0; self.rows.len()];
        let mut worths = vec![0.0; self.columns.by_term.len()];
        let has_all = self.rows.len() == self.places.len();
        for ((worth, weight), all) in
            worths.iter_mut().zip(&keep.weights).zip(&self.columns.by_term)
        {
            let holders = if has_all { all.len() } else { self.placed(all).count() } as f32;
            *worth = weight * ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
            for (place, count) in self.placed(all) {
                let (place, count) = (place as usize, count as f32);
                scores[place] += *worth * count * (SATURATION + 1.0) / (count + damping[place]);
            }
        }
        let read_paths = |counter: &mut Counter, rows: &&[u32]| -> Vec<(f32, Role)> {
            let paths = || rows.iter().map(|&row| &*self.columns.rows[row as usize].0);
            let worth = |path| {
                counter.terms_in(path).1.iter().map(|&term| IN_PATH * worths[term as usize]).sum()
            };
            paths().map(worth).zip(paths::roles(paths())).collect()
        };
        let counter = || Counter::new(lexicon, worths.len(), cancel);
        let of_paths = parallel::map(&parallel::long_batches(self.rows), counter, read_paths);
        let of_paths = scores.into_iter().zip(of_paths.into_iter().flatten());
        of_paths.map(|(in_text, (in_path, role))| (in_text + in_path, role)).unzip()
    }

    /// For each name the places of the files that have it, and of those whose folder has it.
    fn named(&self, names: &[String]) -> impl Iterator<Item = Vec<u32>> {
        let plain = |name: &str| fold(name).to_ascii_lowercase();
        let numbers: FxHashMap<_, _> = names.iter().map(|name| plain(name)).zip(0..).collect();
        let numbers_of = |path: &mut String, row: u32| {
            path.clear();
            path.push_str(&fold(&self.columns.rows[row as usize].0));
            path.make_ascii_lowercase();
            let stem = paths::file_name(path).split('.').next().unwrap_or_default();
            [stem, paths::file_name(paths::folder(path))].map(|name| numbers.get(name).copied())
        };
        let of_batch = |path: &mut String, rows: &&[u32]| -> Vec<[Option<u32>; 2]> {
            rows.iter().map(|&row| numbers_of(path, row)).collect()
        };
        let found = parallel::map(&parallel::long_batches(self.rows), String::new, of_batch);
        let mut places = vec![[Vec::new(), Vec::new()]; names.len()];
        for (place, numbers) in (0..).zip(found.into_iter().flatten()) {
            for (kind, number) in numbers.into_iter().enumerate() {
                number.inspect(|&number| places[number as usize][kind].push(place));
            }
        }
        places.into_iter().flatten()
    }
}
