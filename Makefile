# `make demo` and `make test` need only Rust. On Debian and Ubuntu they install the rest.

BUILD_PACKAGES := build-essential libclang-dev
ARM_PACKAGES := gcc-aarch64-linux-gnu libc6-dev-arm64-cross
WINDOWS_PACKAGES := gcc-mingw-w64-x86-64-win32
TEST_PACKAGES := ocl-icd-libopencl1 pocl-opencl-icd oclgrind ffmpeg libaravis-0.8-0 python3-venv
VENV := target/venv/bin
PIP := $(VENV)/pip install --quiet --disable-pip-version-check --no-compile

# The tests find the public images beside the project, unless the environment names another folder.
ifneq ($(wildcard ../shared/corpus),)
export FLUOCOUNT_CORPUS ?= $(abspath ../shared/corpus)
endif

.PHONY: demo install dist python-environment python-package build-packages test-packages lint-packages cross-packages
.PHONY: test test-build test-rust test-kernels test-python test-model test-browser test-gige
.PHONY: test-release test-camera test-arm test-windows test-dot-product lint lint-python lint-systems

demo: build-packages
	cargo run --locked --release -- run demo --fps 100 --csv target/demo.csv --overwrite
	@echo
	head -n 4 target/demo.csv

install: build-packages
	cargo install --locked --path .

test:
	@.ci/timed $(MAKE) test-packages
	@.ci/timed $(MAKE) test-build
	@.ci/timed $(MAKE) test-rust
	@.ci/timed $(MAKE) test-kernels
	@.ci/timed $(MAKE) test-python test-model

# The suites in emulators and on other runtimes, which are too slow for every change. Here, as in CI, a skip is a failure.
test-release:
	@CI=true .ci/timed $(MAKE) test-camera
	@CI=true .ci/timed $(MAKE) test-arm
	@CI=true .ci/timed $(MAKE) test-windows
	@CI=true .ci/timed $(MAKE) test-dot-product

# With --workspace, dependencies get the features that the Python module needs, so it shares this build.
test-build: build-packages
	cargo test --locked --workspace --tests --examples --no-run

test-rust: test-packages
	cargo test --locked --workspace --no-fail-fast --tests --examples
	cargo test --locked --workspace --doc

# Runs the kernels in a simulator that reports data races and stray accesses.
test-kernels: test-packages
	tests/kernels

test-python: python-package
	$(VENV)/pytest

# Holds the command to the model's definition in NumPy.
test-model: python-package
	PYTHONPATH=models $(VENV)/python tests/model.py $(VENV)/fluocount

python-environment: test-packages
	python3 -m venv target/venv
	$(PIP) -r python/tests/requirements.txt

# Installs the wheel, built as the tests are, in that environment.
python-package: python-environment
	PATH="$(CURDIR)/$(VENV):$$PATH" MATURIN_PEP517_ARGS='--profile dev' $(PIP) --no-build-isolation .

# Runs a simulated GigE camera in a network namespace.
test-gige: test-packages
	@.ci/install-packages aravis-tools aravis-tools-cli iproute2
	tests/camera/gige

# Boots a kernel with the vivid camera driver in QEMU. Needs Debian on x86-64.
test-camera: test-packages
	@.ci/install-packages cpio kmod v4l-utils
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

# Runs the kernels on Intel's OpenCL runtime, which it downloads. Needs x86-64.
test-dot-product: test-packages
	tests/systems/dot-product

# Clippy for Windows and macOS. Needs Debian on x86-64, and rustup.
lint-systems: lint-packages
	tests/systems/lint

# An archive for each system, and the Python wheel for Linux, in target/dist. Needs Debian on x86-64, and rustup.
dist: cross-packages
	@.ci/install-packages zip
	.ci/dist

lint: build-packages
	@.ci/install-packages shellcheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --lib --examples --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --workspace --lib --no-deps
	tests/browser/lint
	shellcheck $$(grep -rl --exclude-dir=node_modules '^#!/bin/bash' .ci fuzz tests)

# Ruff and mypy, which needs the packages that the code imports.
lint-python: python-environment
	$(PIP) -r benches/requirements.txt ruff mypy pandas-stubs
	tests/lint-python

build-packages:
	@.ci/install-packages $(BUILD_PACKAGES)

test-packages:
	@.ci/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)

lint-packages: build-packages
	@.ci/install-packages $(WINDOWS_PACKAGES) python3-venv

cross-packages: build-packages
	@.ci/install-packages $(ARM_PACKAGES) $(WINDOWS_PACKAGES) python3-venv
