# Each target does all its own set-up: system packages, a virtual environment and the build.
PYTHON ?= python3
BUILD := build/dev
# Joined files build twice as fast from nothing. UNITY=OFF rebuilds less after an edit.
UNITY ?= ON
BIN := $(CURDIR)/.venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
export PATH := $(BIN):$(PATH)
# Without cached bytecode, each test that starts Python would compile torch again.
unexport PYTHONDONTWRITEBYTECODE

LIBRARIES := g++ libhwy-dev libjpeg62-turbo-dev libpng-dev libdeflate-dev libwebp-dev libtiff-dev libxxhash-dev nlohmann-json3-dev
CHECKERS := libgtest-dev clang-format clang-tidy
# SPDL, a peer in the benchmarks, decodes with these.
FFMPEG := libavdevice-dev
CLANG := clang libclang-rt-dev llvm
ARM64_TOOLS := g++-aarch64-linux-gnu qemu-user
ARM64_LIBRARIES := $(filter-out g++,$(LIBRARIES)) libgtest-dev libhwy1 libjpeg62-turbo libpng16-16 \
  libdeflate0 libwebp7 libtiff6 libjbig0 liblerc4 liblzma5 libzstd1 zlib1g zlib1g-dev
ARM64_PATH := build/aarch64/libraries/lib/aarch64-linux-gnu:build/aarch64/libraries/usr/lib/aarch64-linux-gnu
QEMU := qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=/usr/aarch64-linux-gnu/lib:$(ARM64_PATH)
# CPU time for each fuzzer.
FUZZ_SECONDS ?= 600
STAND_IN := $(BUILD)/tests/cuda/libstand_in_cuda_sanitized.so
CXX_FILES = $(shell find include src python/bindings tests examples benchmarks -name '*.h' -o -name '*.cpp')

# $(call variant,FOLDER,OPTIONS,TARGETS) builds C++ tests in a folder of their own.
variant = cmake -S . -B build/$(1) -G Ninja -DPYFLAME_VISION_TESTS=ON -DCMAKE_UNITY_BUILD=ON $(2) \
  $(CMAKE_FLAGS) --log-level=WARNING && cmake --build build/$(1) --parallel $$(nproc) --target $(3)
sanitized = $(call variant,$(1),-DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Sanitize \
  -DPYFLAME_VISION_SANITIZE=$(1) $(if $(filter address,$(1)),-DPYFLAME_VISION_FUZZ=ON),$(2))

# $(call conda,NAME,PACKAGES) makes an environment of conda-forge's packages.
ENVS := build/conda/envs
define conda
@command -v micromamba >/dev/null || { echo "micromamba is needed, to install $(1) from conda-forge. See https://mamba.readthedocs.io"; exit 1; }
micromamba create --yes --quiet --root-prefix $(CURDIR)/build/conda --name $(1) \
  --override-channels --channel conda-forge $(2)
endef

.PHONY: build build-checked clang demo docs gallery bench bench-gpu wheel lint format clean
.PHONY: test test-cpp test-python test-gpu test-wafer test-s3 test-install test-aarch64 sanitize fuzz
.PHONY: check-macos check-workflow

build: .venv/group-build
	tools/system-packages $(LIBRARIES)
	cmake -S . -B $(BUILD) -G Ninja -DPYFLAME_VISION_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python \
	  -DCMAKE_UNITY_BUILD=$(UNITY) $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build $(BUILD) --parallel $$(nproc)

demo: build .venv/group-demo
	$(BIN)/python examples/demo.py $(if $(DATA),--data "$(DATA)") --sheet build/contact_sheet.png

bench: build .venv/group-bench
	tools/system-packages $(FFMPEG)
	$(BIN)/python benchmarks/run.py $(ROWS)

bench-gpu: build-checked .venv/group-bench-gpu
	$(BIN)/python benchmarks/gpu_kernels.py
	$(BIN)/python benchmarks/gpu_costs.py
	$(BIN)/python benchmarks/gpu.py

docs: build .venv/group-docs
	rm -rf build/docs
	$(BIN)/python tools/api_reference.py build/docs
	@echo "Open build/docs/index.html"

gallery: build .venv/group-demo
	$(BIN)/python examples/gallery.py docs/gallery.jpg

# The linters and the C++ tests run beside the Python tests, which often wait for a process.
test: build-checked
	$(MAKE) --no-print-directory --jobs=2 --output-sync --assume-old=build-checked test-python lint test-cpp

build-checked: .venv/group-test
	tools/system-packages $(CHECKERS)
	$(MAKE) --no-print-directory build CMAKE_FLAGS="$(CMAKE_FLAGS) -DPYFLAME_VISION_TESTS=ON"

test-cpp: build-checked
	$(BUILD)/tests/cpp/cpp_tests --gtest_brief=1
	PYFLAME_VISION_CUDA_DRIVER=$(STAND_IN) PYFLAME_VISION_NVRTC=$(STAND_IN) PYFLAME_VISION_CACHE=$(BUILD)/cache \
	  $(BUILD)/tests/cuda/cuda_conformance_sanitized --gtest_brief=1

test-gpu: build-checked
	PYFLAME_VISION_NVRTC=$$(echo .venv/lib/*/site-packages/nvidia/*/lib/libnvrtc.so.*) $(BUILD)/tests/cuda/cuda_conformance; \
	  listed=$$?; PYFLAME_VISION_TEST_GPU=1 $(BIN)/pytest -q tests/python/cuda && exit $$listed

test-wafer: build-checked
	$(BUILD)/tests/cpp/cpp_tests --gtest_also_run_disabled_tests --gtest_filter='WaferConformance*'

test-python: build-checked
	$(BIN)/pytest -q --numprocesses=2 --dist=loadfile

test-s3: build .venv/group-s3 $(ENVS)/seaweedfs/bin/weed
	WEED=$(CURDIR)/$(ENVS)/seaweedfs/bin/weed $(BIN)/pytest -q tests/s3

$(ENVS)/seaweedfs/bin/weed:
	$(call conda,seaweedfs,seaweedfs=4.18)

WHEEL_PYTHONS := $(ENVS)/python3.11/bin/python $(ENVS)/python3.12/bin/python
wheel: .venv/group-wheel $(ENVS)/toolchain/made $(WHEEL_PYTHONS)
	$(BIN)/python tools/make_wheel.py dist $(ENVS)/toolchain $(WHEEL_PYTHONS)

test-install: wheel .venv/group-test $(ENVS)/python3.13/bin/python
	tools/system-packages $(LIBRARIES)
	$(BIN)/pytest -q --timeout=0 tests/install

$(ENVS)/toolchain/made: tools/wheel-libraries.txt
	rm -rf build/wheel $(@D)
	$(call conda,toolchain,--file $< gxx sysroot_linux-$(subst x86_,,$(shell uname -m))=2.28)
	touch $@

$(ENVS)/python%/bin/python:
	$(call conda,python$*,python=$*)

check-macos: .venv/group-portability $(ENVS)/toolchain/made $(ENVS)/python3.12/bin/python
	$(BIN)/python tools/check_macos.py $(ENVS)/toolchain $(ENVS)/python3.12/bin/python

check-workflow: .venv/group-portability $(ENVS)/actionlint/bin/actionlint
	PATH=$(CURDIR)/$(ENVS)/actionlint/bin:$$PATH actionlint .github/workflows/*.yml
	for platform in linux macos; do $(BIN)/cibuildwheel --config-file .github/cibuildwheel.toml \
	  --platform $$platform --print-build-identifiers || exit 1; done

$(ENVS)/actionlint/bin/actionlint:
	$(call conda,actionlint,actionlint shellcheck)

# qemu 7.2 itself aborts when the child of a fork starts a thread, so that test is left out.
test-aarch64: build-checked build/aarch64/libraries/usr
	tools/system-packages $(ARM64_TOOLS)
	$(call variant,aarch64,--toolchain cmake/Aarch64.cmake,cpp_tests conformance_digests)
	cmake --build $(BUILD) --target conformance_digests
	$(QEMU) build/aarch64/tests/cpp/cpp_tests --gtest_brief=1 --gtest_filter='-Threads.AFork*'
	$(QEMU) build/aarch64/tests/cpp/conformance_digests > build/aarch64/digests
	$(BUILD)/tests/cpp/conformance_digests | diff - build/aarch64/digests
	@echo "$$(wc -l < build/aarch64/digests) cases have the same pixels on both architectures"

build/aarch64/libraries/usr:
	tools/arm64-libraries build/aarch64/libraries $(ARM64_LIBRARIES)

# By default ThreadSanitizer kills the child of a fork when it starts a thread, as our pool must.
sanitize: clang
	$(call sanitized,address,cpp_tests)
	build/address/tests/cpp/cpp_tests --gtest_brief=1
	$(call sanitized,thread,cpp_tests)
	TSAN_OPTIONS=die_after_fork=0 build/thread/tests/cpp/cpp_tests --gtest_brief=1

fuzz: clang build-checked
	$(call sanitized,address,fuzzer)
	$(BIN)/python tests/fuzz/seeds.py build/address/corpus
	$(BIN)/python tools/fuzz.py build/address $(FUZZERS) --seconds $(FUZZ_SECONDS)

clang: .venv/group-build
	tools/system-packages $(LIBRARIES) libgtest-dev $(CLANG)

lint: build-checked
	$(BIN)/ruff format --check --quiet
	$(BIN)/ruff check --quiet
	$(BIN)/mypy
	@clang-format --dry-run --Werror $(CXX_FILES)
	nice $(BIN)/python tools/tidy.py $(BUILD)

format: .venv/group-test
	$(BIN)/ruff check --quiet --select I --fix
	$(BIN)/ruff format --quiet
	@clang-format -i $(CXX_FILES)

clean:
	rm -rf build dist .venv python/pyflame_vision/_core*

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/group-%: pyproject.toml | .venv/bin/uv
	$(INSTALL) -r pyproject.toml --group $*
	echo $(CURDIR)/python > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/pyflame_vision.pth"
	touch $@
