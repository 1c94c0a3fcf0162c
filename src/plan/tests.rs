use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::seeded;

/// Each axis as (size, start, end).
fn boxes() -> impl Strategy<Value = Vec<(u64, u64, u64)>> {
    let axis = (1u64..6).prop_flat_map(|size| (Just(size), 0..=size, 0..=size));
    vec(axis.prop_map(|(size, a, b)| (size, a.min(b), a.max(b))), 1..5)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn even_shares_cover_exactly_once(
        total in prop_oneof![0u64..2_000_000, 0u64..=1 << 40, Just(1u64 << 40)],
        ranks in prop_oneof![1usize..100, 1usize..=1_000_000, Just(1_000_000usize)],
    ) {
        let least = total / ranks as u64;
        let mut next = 0;
        for rank in 0..ranks {
            let share = even(total, rank, ranks);
            assert_eq!(share.start, next);
            assert!(share.end - share.start - least <= 1);
            next = share.end;
        }
        assert_eq!(next, total);
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn slabs_and_extents_agree_with_a_naive_walk(axes in boxes(), a in 0.0..=1.0, b in 0.0..=1.0) {
        let shape: Vec<u64> = axes.iter().map(|&(size, ..)| size).collect();
        let ranges: Vec<_> = axes.iter().map(|&(_, start, end)| start..end).collect();
        let index = |value: u64| -> Vec<u64> {
            strides(&shape).iter().zip(&shape).map(|(stride, size)| value / stride % size).collect()
        };
        let values = || 0..volume(&shape).unwrap();
        let inside: Vec<u64> =
            values().filter(|&v| index(v).iter().zip(&ranges).all(|(i, r)| r.contains(i))).collect();
        let cut = |fraction: f64| (fraction * inside.len() as f64).round() as usize;
        let from = cut(f64::min(a, b));
        let to = cut(f64::max(a, b));
        let selection = Selection::boxed(&shape, &ranges).unwrap().part(from as u64..to as u64);

        let extents: Vec<_> = selection.extents().collect();
        assert_eq!(extents.iter().cloned().flatten().collect::<Vec<_>>(), inside[from..to]);
        assert!(extents.windows(2).all(|pair| pair[0].end < pair[1].start));
        if from < to {
            assert_eq!(selection.bounds(), inside[from]..inside[to - 1] + 1);
        }

        let slabs = selection.slabs();
        let holds = |slab: &Slab, v: u64| {
            index(v).iter().enumerate().all(|(d, i)| (slab.start[d]..slab.start[d] + slab.count[d]).contains(i))
        };
        let walked: Vec<u64> = slabs.iter().flat_map(|s| values().filter(|&v| holds(s, v))).collect();
        assert_eq!(walked, inside[from..to]);
        assert!(slabs.len() < 2 * shape.len());
    }

    #[test]
    fn an_even_share_of_any_shape_is_one_extent(
        shape in vec(1u64..1 << 10, 1..5), ranks in 1usize..=1_000_000, pick: prop::sample::Index,
    ) {
        let rank = pick.index(ranks);
        let share = even(volume(&shape).unwrap(), rank, ranks);
        let selection = Share::Even.select(&shape, rank, ranks).unwrap();
        let expected = (!share.is_empty()).then_some(share.start * 8..share.end * 8);
        assert_eq!(selection.byte_extents(8).unwrap().collect::<Vec<_>>(), Vec::from_iter(expected));
    }

    #[test]
    fn every_rank_makes_as_many_rounds_of_at_most_a_gibibyte(longest in 0u64..1 << 36, part in 0.0..=1.0) {
        let own = (longest as f64 * part) as u64;
        let rounds = Rounds::new(longest, 8, u64::MAX);
        assert_eq!(rounds.over(0..own).count(), rounds.over(0..longest).count());
        let mut next = 0;
        for round in rounds.over(0..own) {
            assert!(round.start == next && (round.end - round.start) * 8 <= 1 << 30);
            next = round.end;
        }
        assert_eq!(next, own);
    }

    #[test]
    fn zones_are_assigned_once_and_in_balance(sizes in vec(prop_oneof![0u64..50, 0u64..5000], 0..30), ranks in 1usize..40) {
        let mut covered = vec![0; sizes.len()];
        let mut loads = vec![0; ranks];
        for part in assign_zones(&sizes, ranks).unwrap() {
            assert_eq!(part.items.start, covered[part.zone]);
            covered[part.zone] = part.items.end;
            loads[part.rank] += part.items.end - part.items.start;
        }
        assert_eq!(covered, sizes);
        let mean = sizes.iter().sum::<u64>().div_ceil(ranks as u64);
        assert!(loads.iter().all(|&load| load < (2 * mean).max(1)));
    }
}

#[test]
fn overflow_and_stray_selections_are_errors() {
    assert!(volume(&[1 << 32, 1 << 32]).is_err());
    assert!(volume(&[1 << 40, 1 << 40, 0]).is_err());
    assert!(Selection::range(&[1 << 62], 0..1).unwrap().byte_extents(8).is_err());
    assert!(Selection::range(&[10], 5..11).is_err());
    assert!(Selection::boxed(&[4, 4], &[0..4, 1..5]).is_err());
    assert_eq!(Selection::range(&[10], 99..99).unwrap().len(), 0);
}
