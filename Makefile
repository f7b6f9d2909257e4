# `make demo` and `make test` need only Rust. On Debian and Ubuntu they install the rest.

BUILD_PACKAGES := build-essential libclang-dev
ARM_PACKAGES := gcc-aarch64-linux-gnu libc6-dev-arm64-cross
WINDOWS_PACKAGES := gcc-mingw-w64-x86-64-win32
TEST_PACKAGES := ocl-icd-libopencl1 pocl-opencl-icd oclgrind ffmpeg libaravis-0.8-0 python3-venv
VENV := target/venv/bin
PIP := $(VENV)/pip install --quiet --disable-pip-version-check

.PHONY: demo install test test-kernels test-python test-model test-camera test-browser test-arm test-windows lint-systems build-systems dist lint python-package build-packages test-packages cross-packages

demo: build-packages
	cargo run --locked --release -- run demo --fps 100 --csv target/demo.csv --overwrite
	@echo
	head -n 4 target/demo.csv

install: build-packages
	cargo install --locked --path .

# With --workspace, dependencies get the features that the Python module needs, so it shares this build.
test: test-packages
	cargo test --locked --workspace --no-fail-fast --tests --examples
	cargo test --locked --workspace --doc
	$(MAKE) test-kernels test-python

# Runs the kernels in a simulator that reports data races and stray accesses.
test-kernels: test-packages
	tests/kernels

test-python: python-package
	$(VENV)/pytest

# Holds the command to the model's definition in NumPy.
test-model: python-package
	PYTHONPATH=models $(VENV)/python tests/model.py $(VENV)/fluocount

# Installs the wheel, built as the tests are, in an environment of its own.
python-package: test-packages
	python3 -m venv target/venv
	$(PIP) -r python/tests/requirements.txt
	PATH="$(CURDIR)/$(VENV):$$PATH" MATURIN_PEP517_ARGS='--profile dev' $(PIP) --no-build-isolation .

# Boots a kernel with the vivid camera driver in QEMU, and runs a simulated GigE camera.
# Needs Debian on x86-64.
test-camera: test-packages
	@.ci/install-packages aravis-tools aravis-tools-cli iproute2
	tests/camera/gige
	tests/camera/run

# Drives the live view in headless Chromium.
test-browser: build-packages
	tests/browser/run

# Cross-compiles for ARM64, and runs in QEMU. Needs Debian on x86-64, and rustup.
test-arm: build-packages
	@.ci/install-packages $(ARM_PACKAGES) qemu-user
	tests/systems/arm

# Cross-compiles for Windows, and runs in Wine. Needs Debian on x86-64, and rustup. Without the
# preloader, one process in some thousands finds its heap at an address that Wine needs, and fails.
test-windows: test-packages
	@.ci/install-packages $(WINDOWS_PACKAGES) wine wine64 wine64-preloader
	tests/systems/windows

# Clippy for Windows and macOS. Needs Debian on x86-64, and rustup.
lint-systems: build-packages
	@.ci/install-packages $(WINDOWS_PACKAGES) python3-venv
	tests/systems/lint

# The slow part of the three above, which can run beside other tests.
build-systems: cross-packages lint-systems
	tests/systems/arm --no-run
	tests/systems/windows --no-run

# An archive for each system, in target/dist. Needs Debian on x86-64, and rustup.
dist: cross-packages
	@.ci/install-packages zip
	.ci/dist

lint: build-packages
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --lib --examples --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps
	tests/browser/lint

build-packages:
	@.ci/install-packages $(BUILD_PACKAGES)

test-packages:
	@.ci/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)

cross-packages: build-packages
	@.ci/install-packages $(ARM_PACKAGES) $(WINDOWS_PACKAGES) python3-venv
