# `make demo` and `make test` need only Rust. On Debian and Ubuntu they install the rest.

BUILD_PACKAGES := build-essential libclang-dev
TEST_PACKAGES := ocl-icd-libopencl1 pocl-opencl-icd oclgrind ffmpeg

.PHONY: demo install test test-kernels test-model test-camera test-browser lint build-packages test-packages

demo: build-packages
	cargo run --locked --release -- run demo --fps 100 --csv target/demo.csv --overwrite
	@echo
	head -n 4 target/demo.csv

install: build-packages
	cargo install --locked --path .

test: test-packages
	cargo test --locked --no-fail-fast --lib --tests --examples
	cargo test --locked --doc
	$(MAKE) test-kernels

# Runs the kernels in a simulator that reports data races and stray accesses.
test-kernels: test-packages
	tests/kernels

# Holds the command to the model's definition in NumPy.
test-model: build-packages
	@.ci/install-packages python3-venv
	python3 -m venv target/venv
	target/venv/bin/pip install --quiet --disable-pip-version-check numpy safetensors scipy tifffile
	cargo build --locked
	PYTHONPATH=models target/venv/bin/python tests/model.py target/debug/fluocount

# Boots a kernel with the vivid camera driver in QEMU. Needs Debian on x86-64.
test-camera: build-packages
	tests/camera/run

# Drives the live view in headless Chromium.
test-browser: build-packages
	tests/browser/run

lint: build-packages
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --all-targets --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps
	tests/browser/lint

build-packages:
	@.ci/install-packages $(BUILD_PACKAGES)

test-packages:
	@.ci/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
