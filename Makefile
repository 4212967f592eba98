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

LIBRARIES := g++ libhwy-dev libjpeg62-turbo-dev libpng-dev libdeflate-dev libwebp-dev libxxhash-dev nlohmann-json3-dev
CHECKERS := libgtest-dev clang-format clang-tidy
# SPDL, a peer in the benchmarks, decodes with these.
FFMPEG := libavdevice-dev
STAND_IN := $(BUILD)/tests/cuda/libstand_in_cuda_sanitized.so
CXX_FILES = $(shell find include src python/bindings tests examples -name '*.h' -o -name '*.cpp')

.PHONY: build demo gallery test test-cpp test-python test-gpu test-wafer lint format bench bench-gpu build-checked clean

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

bench-gpu: build .venv/group-bench-gpu
	$(BIN)/python benchmarks/gpu.py

gallery: build .venv/group-demo
	$(BIN)/python examples/gallery.py docs/gallery.jpg

# The Python tests keep only one core busy, so the rest runs beside them.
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
	  listed=$$?; PYFLAME_VISION_TEST_GPU=1 $(BIN)/pytest -q tests/python/test_cuda_*.py && exit $$listed

test-wafer: build-checked
	$(BUILD)/tests/cpp/cpp_tests --gtest_also_run_disabled_tests --gtest_filter='WaferConformance*'

test-python: build-checked
	$(BIN)/pytest -q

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
	rm -rf build .venv python/pyflame_vision/_core*

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/group-%: pyproject.toml | .venv/bin/uv
	$(INSTALL) -r pyproject.toml --group $*
	echo $(CURDIR)/python > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/pyflame_vision.pth"
	touch $@
