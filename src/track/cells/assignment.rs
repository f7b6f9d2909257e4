//! The pairing of rows with columns that has the greatest total gain, where only some pairs are allowed.
//!
//! Rows are added one at a time along shortest augmenting paths, as by Jonker and Volgenant. Any row
//! may stay unpaired, for a gain of 0.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A row stays unpaired if its search would move more rows than this, which keeps the work linear
/// in a lattice of equal objects.
const SEARCH_BUDGET: usize = 2000;

#[derive(Debug, Clone, Copy)]
pub(super) struct Pair {
    pub column: usize,
    /// Above 0.
    pub gain: f64,
}

/// The allowed pairs, row by row.
#[derive(Default)]
pub(super) struct Pairs {
    pairs: Vec<Pair>,
    /// Where each row's pairs end.
    ends: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Column {
    row: Option<usize>,
    /// What a row gives up by taking it from another. It stays 0 while the column is free.
    price: f64,
    /// In the current search: the least loss with which it can be had, and the row that takes it then.
    loss: f64,
    taker: (usize, Pair),
    is_settled: bool,
}

impl Pairs {
    pub fn add_row(&mut self, pairs: &[Pair]) {
        self.pairs.extend_from_slice(pairs);
        self.ends.push(self.pairs.len());
    }

    fn of(&self, row: usize) -> &[Pair] {
        &self.pairs[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    /// Each row's pair, if it has one.
    pub fn solve(&self, columns: usize) -> Vec<Option<Pair>> {
        let taker = (0, Pair { column: 0, gain: 0.0 });
        let free = Column { row: None, price: 0.0, loss: f64::INFINITY, taker, is_settled: false };
        let (mut columns, mut chosen) = (vec![free; columns], vec![None; self.ends.len()]);
        let mut touched = Vec::new();
        for row in 0..chosen.len() {
            let profit = |pair: &&Pair| pair.gain - columns[pair.column].price;
            let best = self.of(row).iter().max_by(|a, b| profit(a).total_cmp(&profit(b)));
            let Some((&best, profit)) = best.map(|it| (it, profit(&it))).filter(|it| it.1 > 0.0)
            else {
                continue;
            };
            if columns[best.column].row.is_none() {
                (columns[best.column].row, chosen[row]) = (Some(row), Some(best));
                continue;
            }
            self.augment(row, profit, &mut columns, &mut chosen, &mut touched);
            for column in touched.drain(..) {
                (columns[column].loss, columns[column].is_settled) = (f64::INFINITY, false);
            }
        }
        chosen
    }

    /// Pairs `first` by moving other rows on to free columns, or out, with the least loss.
    fn augment(
        &self,
        first: usize,
        first_profit: f64,
        columns: &mut [Column],
        chosen: &mut [Option<Pair>],
        touched: &mut Vec<usize>,
    ) {
        let mut queue = BinaryHeap::new();
        let (mut row, mut profit, mut loss) = (first, first_profit, 0.0);
        // The row that is cheapest to leave unpaired, and the loss then.
        let mut dropped = (first, first_profit);
        for _ in 0..SEARCH_BUDGET {
            if loss + profit < dropped.1 {
                dropped = (row, loss + profit);
            }
            for &pair in self.of(row) {
                let column = &mut columns[pair.column];
                let through_row = loss + (profit - (pair.gain - column.price)).max(0.0);
                if through_row < column.loss && !column.is_settled {
                    (column.loss, column.taker) = (through_row, (row, pair));
                    touched.push(pair.column);
                    // The bits of floats that are not negative sort as they do.
                    queue.push(Reverse((through_row.to_bits(), pair.column)));
                }
            }
            let mut waiting = std::iter::from_fn(|| queue.pop()).map(|Reverse((_, it))| it);
            let next = waiting.find(|&it| !columns[it].is_settled);
            let end = match next.filter(|&it| columns[it].loss < dropped.1) {
                Some(next) => {
                    (columns[next].is_settled, loss) = (true, columns[next].loss);
                    if let Some(holder) = columns[next].row {
                        row = holder;
                        profit = chosen[row].map_or(0.0, |it| it.gain - columns[next].price);
                        continue;
                    }
                    Some(next)
                }
                None => {
                    loss = dropped.1;
                    chosen[dropped.0].take().map(|pair| pair.column)
                }
            };
            for &column in touched.iter() {
                if std::mem::take(&mut columns[column].is_settled) {
                    columns[column].price += loss - columns[column].loss;
                }
            }
            let mut freed = end;
            while let Some(column) = freed {
                let (row, pair) = columns[column].taker;
                columns[column].row = Some(row);
                freed = chosen[row].replace(pair).map(|before| before.column);
            }
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best_by_trying_all(rows: &[Vec<Pair>], taken: u32) -> f64 {
        let Some((row, rest)) = rows.split_first() else { return 0.0 };
        let free = row.iter().filter(|pair| taken >> pair.column & 1 == 0);
        free.map(|pair| pair.gain + best_by_trying_all(rest, taken | 1 << pair.column))
            .fold(best_by_trying_all(rest, taken), f64::max)
    }

    #[test]
    fn no_pairing_gains_more() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let (columns, levels) = (rng.usize(1..7), rng.u32(1..40));
            let rows = Vec::from_iter((0..rng.usize(..8)).map(|_| {
                let gains = (0..columns).map(|column| (column, rng.u32(..=levels), rng.u8(..3)));
                let allowed = gains.filter(|&(_, gain, draw)| gain > 0 && draw > 0);
                Vec::from_iter(allowed.map(|(column, gain, _)| Pair { column, gain: gain.into() }))
            }));
            let mut pairs = Pairs::default();
            rows.iter().for_each(|row| pairs.add_row(row));
            let chosen = Vec::from_iter(pairs.solve(columns).into_iter().flatten());
            let taken = chosen.iter().fold(0_u32, |taken, pair| taken | 1 << pair.column);
            assert_eq!(taken.count_ones() as usize, chosen.len());
            let total: f64 = chosen.iter().map(|pair| pair.gain).sum();
            assert_eq!(total, best_by_trying_all(&rows, 0), "{rows:?}");
        }
    }
}
