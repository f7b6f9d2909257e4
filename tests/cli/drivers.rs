//! OpenCL drivers that are missing or wrong, and the kernel cache. Linux's loader and PoCL can be
//! made to behave so through their environment.

use std::path::Path;

use crate::common::{Finished, backends, command, fluocount, read_json, skip};
use crate::demo::green_pixels;

#[test]
fn without_opencl_the_cpu_counts_and_a_gpu_is_refused() {
    let no_drivers = tempfile::tempdir().unwrap();
    let without = |args: &str| -> Finished {
        command()
            .env("OCL_ICD_VENDORS", no_drivers.path())
            .args(args.split(' '))
            .output()
            .unwrap()
            .into()
    };
    assert_eq!(
        without("run demo --limit 2").exits(0).says("on CPU").log().numbers("pixels"),
        green_pixels(0..2)
    );
    assert!(without("devices").exits(0).stdout.contains("auto picks the CPU, because"));
    for backend in ["gpu", "opencl", "opencl:0"] {
        without(&format!("run demo --backend {backend}")).exits(1).says("--backend cpu");
    }
}

#[test]
fn a_damaged_or_unwritable_kernel_cache_costs_only_a_rebuild() {
    if !backends().contains(&"opencl") {
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let cache_state = || {
        let summary = home.path().join("summary.json");
        let mut command = command();
        // PoCL keeps a cache of its own, which is not under test.
        command.env(
            "POCL_CACHE_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/pocl/kcache"),
        );
        command
            .env("XDG_CACHE_HOME", home.path())
            .args("run demo --limit 2 --backend opencl --overwrite --summary".split(' '));
        let finished = Finished::from(command.arg(&summary).output().unwrap()).exits(0);
        assert_eq!(finished.log().numbers("pixels"), green_pixels(0..2));
        read_json(summary)["kernel_cache"].as_str().unwrap().to_owned()
    };
    assert_eq!([cache_state(), cache_state()], ["miss", "hit"]);

    let folder = home.path().join("fluocount");
    let entry = std::fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&entry).unwrap();
    bytes[100] ^= 1;
    std::fs::write(&entry, bytes).unwrap();
    assert_eq!([cache_state(), cache_state()], ["miss", "hit"]);

    std::fs::remove_dir_all(&folder).unwrap();
    std::fs::write(&folder, "a file where the folder should be").unwrap();
    assert_eq!(cache_state(), "miss");
}

/// PoCL can be made to miscompile, by a flag that it adds to every build.
#[test]
fn a_driver_that_gets_the_kernels_wrong_is_refused_and_remembered() {
    if !fluocount(Path::new("."), ["devices"]).exits(0).stdout.contains("Portable Computing") {
        return skip("there is no PoCL");
    }
    let home = tempfile::tempdir().unwrap();
    for flags in ["-Dcontinue=break", ""] {
        let mut command = command();
        command.env("XDG_CACHE_HOME", home.path()).env("POCL_EXTRA_BUILD_FLAGS", flags);
        let finished = command.args("run demo --limit 2 --backend opencl".split(' ')).output();
        let refused =
            Finished::from(finished.unwrap()).exits(1).says("gives wrong results in a test");
        assert_eq!(refused.says("--backend cpu").stdout, "");
    }
}

#[test]
fn a_short_job_does_not_wait_for_a_driver() {
    let loads_a_driver = |args: &str| {
        let output = command().env("LD_DEBUG", "files").args(args.split(' ')).output().unwrap();
        Finished::from(output).exits(0).stderr.contains("libOpenCL")
    };
    assert!(!loads_a_driver("run demo --limit 3"));
    assert!(loads_a_driver("run demo --loop --duration 10ms"));
}
