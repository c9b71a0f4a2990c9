//! Rounds costs so that the rows add up to their total.

use crate::query::{Delivery, ReportRow, Rows, UsageReport};

/// Each is rounded up or down, and those with the largest remainders up.
fn apportioned(costs: &[f64]) -> Vec<f64> {
    let exact: Vec<_> = costs.iter().map(|cost| 100.0 * cost).collect();
    let mut cents: Vec<_> = exact.iter().map(|own| own.floor()).collect();
    let left = (exact.iter().sum::<f64>().round() - cents.iter().sum::<f64>()) as usize;
    let mut order: Vec<_> = (0..costs.len()).collect();
    order.sort_by(|&a, &b| exact[b].fract().total_cmp(&exact[a].fract()));
    order.into_iter().take(left).for_each(|place| cents[place] += 1.0);
    cents
}

pub fn in_cents(mut report: UsageReport) -> UsageReport {
    let costs: Vec<_> = report.rows.iter().map(|row| row.delivery.cost.unwrap_or_default()).collect();
    let (cents, of_rows) = (apportioned(&costs), costs.iter().sum::<f64>());
    // The rows of pools that share machines add up to more than their total.
    let rounded =
        |total: f64| if (total - of_rows).abs() < 0.005 { cents.iter().sum() } else { (100.0 * total).round() };
    // A sum of no rows is -0.
    report.total.cost = report.total.cost.map(|total| rounded(total).abs() / 100.0);
    let exact = report.rows;
    let rows = Rows::new(exact.len(), move |place| {
        let row = exact.at(place);
        let cost = row.delivery.cost.map(|_| cents[place] / 100.0);
        ReportRow { delivery: Delivery { cost, ..row.delivery }, ..row }
    });
    UsageReport { rows, ..report }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cent_is_lost_and_no_row_is_off_by_one() {
        assert_eq!(apportioned(&[0.004, 0.004, 0.0045, 0.0]), [0.0, 0.0, 1.0, 0.0]);
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let costs: Vec<_> = (0..random.usize(1..50)).map(|_| 1000.0 * random.f64().powi(5)).collect();
            let cents = apportioned(&costs);
            assert_eq!(cents.iter().sum::<f64>(), (100.0 * costs.iter().sum::<f64>()).round(), "seed {seed}");
            assert!(cents.iter().zip(&costs).all(|(cents, cost)| (cents - 100.0 * cost).abs() < 1.0), "seed {seed}");
        }
    }
}
