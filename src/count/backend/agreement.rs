//! Holds the CPU and OpenCL back ends to the reference, on whole images after every step.
//!
//! Each case follows from its seed, which a failure prints. `FLUOCOUNT_TEST_CASES` sets how many
//! there are, `FLUOCOUNT_TEST_SEED` the first one's seed, and `FLUOCOUNT_TEST_SMALL` keeps them
//! small enough for a simulator. With `FLUOCOUNT_TEST_DOT_PRODUCT`, the device must have OpenCL's
//! 8-bit dot product.

use std::collections::BTreeSet;

use super::cases::Case;
use super::opencl::{DeviceInfo, OpenCl, SELF_TEST_SEEDS, test_device};
use super::{Backend, ChainOutput, cpu};
use crate::count::plan::model::Sheet;
use crate::count::plan::{Split, Step};

fn cases() -> impl Iterator<Item = (u64, Case)> {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (first, is_small) =
        (number("FLUOCOUNT_TEST_SEED", 0), std::env::var_os("FLUOCOUNT_TEST_SMALL").is_some());
    (first..first + number("FLUOCOUNT_TEST_CASES", 1500))
        .map(move |seed| (seed, Case::new(seed, is_small)))
}

fn check(who: &str, (seed, case): &(u64, Case), frame: usize, found: &[ChainOutput]) {
    if let Some(difference) = case.difference(frame, found) {
        panic!("{who}, seed {seed}, frame {frame}: {difference}\n{:?}", case.program);
    }
}

#[test]
fn every_cpu_level_agrees_with_the_reference() {
    let (mut mixed_masks, mut count) = (0, 0);
    for ref numbered @ (_, ref case) in cases() {
        for (way, found) in cpu::run_every_way(&case.frames[0], &case.program) {
            check(&way, numbered, 0, &found);
        }
        let all = case.program.extent().pixels() as u64;
        mixed_masks += usize::from((1..all).contains(&case.expected[0][0].pixels));
        count += 1;
    }
    assert!(
        3 * mixed_masks > count,
        "only {mixed_masks} of {count} masks are neither clear nor full"
    );
}

#[test]
fn opencl_agrees_with_the_reference() {
    let Some(info) = test_device() else { return };
    assert!(info.has_dot_product || std::env::var_os("FLUOCOUNT_TEST_DOT_PRODUCT").is_none());
    // Frames are read in place by some devices and uploaded to others. Any can do both.
    let backends = [false, true].map(|shares_host_memory| {
        OpenCl::open_untested(&DeviceInfo { shares_host_memory, ..info.clone() }, 2).unwrap()
    });
    for (ref numbered @ (seed, ref case), backend) in cases().zip(backends.iter().cycle()) {
        let outputs = match seed % 7 {
            0 => vec![backend.run(&case.frames[0], &case.program).unwrap()],
            _ => backend.run_in_batches(&case.frames, &case.program).unwrap(),
        };
        for (frame, output) in outputs.iter().enumerate() {
            check(&info.name, numbered, frame, &output.chains);
        }
    }
}

#[test]
fn a_drivers_test_has_every_kind_of_step_with_something_to_get_wrong() {
    let mut seen = BTreeSet::new();
    for case in SELF_TEST_SEEDS.map(|seed| Case::new(seed, true)) {
        let all = case.program.extent().pixels() as u64;
        for (chain, output) in case
            .program
            .chains
            .iter()
            .zip(&case.expected[0])
            .filter(|it| (1..all).contains(&it.1.pixels))
        {
            seen.extend(chain.steps.iter().map(Step::name));
            seen.extend(chain.model().filter(|step| step.diameter.is_none()).map(|_| "size"));
            let (extent, spacing) = (case.program.extent(), case.program.spacing());
            let sheets = output.diameter.map(|diameter| Sheet::all(extent, spacing, diameter));
            seen.extend(
                (extent.depth > 1 && sheets.is_some_and(|it| it[0].views == 3)).then_some("sides"),
            );
            if let Some(label) = &chain.label {
                seen.extend(
                    label
                        .outlines
                        .then_some("outlines")
                        .into_iter()
                        .chain(label.brightness.then_some("brightness")),
                );
                seen.extend(
                    label
                        .split
                        .iter()
                        .map(|it| if matches!(it, Split::Depth(_)) { "depth" } else { "necks" }),
                );
            }
        }
    }
    let expected = "brightness, classify, correct, depth, dilate, erode, extract, fill holes, look up, \
                    model, narrow, necks, normalize, outlines, paint, sides, size, smooth, tap, threshold, top-hat";
    assert_eq!(Vec::from_iter(seen).join(", "), expected);
}
