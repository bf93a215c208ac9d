# A thin front for CMake. Each target first installs what it lacks with tools/setup; SETUP=true leaves that to you.
SHELL := bash
BUILD ?= build
JOBS ?= $(shell nproc)
SETUP ?= tools/setup
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
DIST ?= dist

# The processor of the wheel: x86_64 or aarch64.
ARCH := $(shell uname -m)
MANYLINUX ?= $(BUILD)/manylinux/$(ARCH)

export KERNTIME_BUILD := $(abspath $(BUILD))
export KERNTIME_ARCH := $(ARCH)
export KERNTIME_MANYLINUX := $(abspath $(MANYLINUX))
export PATH := $(KERNTIME_BUILD)/venv/bin:$(PATH):$(KERNTIME_BUILD)/tools/usr/bin

# Where tools/setup puts optional headers and libraries.
export CMAKE_PREFIX_PATH := $(KERNTIME_BUILD)/conda:$(KERNTIME_BUILD)/deps:$(KERNTIME_BUILD)/deps/nvidia/cu13$(if $(CMAKE_PREFIX_PATH),:$(CMAKE_PREFIX_PATH))

CUDA_IF_USEFUL := $(if $(wildcard /dev/nvidiactl /dev/dxg),cuda)
FOR_TESTS := build demo cuda nvcc webgpu module test
FOR_WHEEL := wheel $(filter-out $(shell uname -m),$(ARCH))

TREE = $(BUILD)
CONFIGURE = @cmake -B "$(TREE)" $$(test -e "$(TREE)/CMakeCache.txt" || ! command -v ninja > /dev/null || echo -GNinja) $(CMAKE_FLAGS)
COMPILE = @cmake --build "$(TREE)" --parallel $(JOBS)
CTEST = ctest --test-dir "$(TREE)" --output-on-failure

# With no optimiser a build takes half the time, and every access is there to be checked. lld links it faster.
SANITIZED = -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O0 -g1" -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld -DKERNTIME_SANITIZE

.PHONY: all demo install package wheel test test-install test-gpu test-asan test-tsan fuzz endurance bench lint format clean
.PHONY: test-manylinux test-build lint-build
.NOTPARALLEL:

# The tests must not see the peaks that were measured on this machine.
test test-install test-manylinux test-gpu test-asan test-tsan: export XDG_CACHE_HOME := $(KERNTIME_BUILD)/cache

all:
	@$(SETUP) build $(CUDA_IF_USEFUL)
	$(CONFIGURE)
	$(COMPILE)

demo:
	@$(SETUP) build demo $(CUDA_IF_USEFUL)
	$(CONFIGURE)
	$(COMPILE) --target kerntime_command kerntime_vulkan demo_vulkan
	$(BUILD)/bin/kerntime record -o $(BUILD)/demo.ktrace -- $(BUILD)/examples/demo_vulkan
	@echo
	$(BUILD)/bin/kerntime report $(BUILD)/demo.ktrace

# DESTDIR reaches CMake through the environment. Only bash expands the ~ of PREFIX=~/folder.
install:
	@$(SETUP) build $(CUDA_IF_USEFUL)
	$(CONFIGURE)
	$(COMPILE) --target kerntime_installed
	cmake --install "$(TREE)" --prefix "$(PREFIX:~/%=$(HOME)/%)"

package: TREE = $(BUILD)/package
package:
	@$(SETUP) build cuda package
	$(CONFIGURE) -C packaging/debian/settings.cmake
	$(COMPILE)
	cpack --config "$(TREE)/CPackConfig.cmake"
	mkdir -p "$(DIST)" && mv "$(TREE)"/*.deb "$(DIST)"

wheel: TREE = $(BUILD)/wheel
wheel:
	@$(SETUP) $(FOR_WHEEL)
	rm -rf "$(TREE)"
	_PYTHON_HOST_PLATFORM=linux-$(ARCH) python3 -m pip wheel --no-deps --wheel-dir "$(TREE)" . \
	--config-settings build-dir="$(TREE)" --config-settings cmake.toolchain-file=packaging/wheel/toolchain.cmake
	python3 -m auditwheel repair --only-plat --wheel-dir "$(DIST)" "$(TREE)"/*.whl

test-build:
	@$(SETUP) $(FOR_TESTS)
	$(CONFIGURE)
	$(COMPILE)

test: test-build
	$(CTEST) --parallel $(JOBS) --label-exclude gpu --no-tests=error
	python3 -m pytest -m "not gpu and not install" --numprocesses auto --maxprocesses 4

test-install:
	@$(SETUP) build demo cuda package module test $(FOR_WHEEL)
	python3 -m pytest tests/install --numprocesses 2 --dist loadfile

# The tests that need no driver, on the wheel's glibc and processor; then those of the wheel.
test-manylinux: TREE = $(BUILD)/manylinux-$(ARCH)
test-manylinux:
	@$(SETUP) build cuda test $(FOR_WHEEL)
	$(CONFIGURE) --no-warn-unused-cli --toolchain packaging/wheel/toolchain.cmake \
	-DKERNTIME_TESTS=ON -DKERNTIME_PYTHON=OFF
	$(COMPILE)
	tools/emulate $(ARCH) $(CTEST) --parallel $(JOBS) --label-exclude gpu --no-tests=error
	KERNTIME_BUILD="$(abspath $(TREE))" tools/emulate $(ARCH) python3 -m pytest -m "not gpu" --numprocesses $(JOBS) \
	tests/cuda_recorder $(if $(filter x86_64,$(ARCH)),tests/attach)
	tools/emulate $(ARCH) python3 -m pytest tests/install/test_wheel.py

test-gpu: test-build
	$(CTEST) --label-regex gpu
	python3 -m pytest -m gpu

# LeakSanitizer crashes when it follows the thread-local storage of a driver that was loaded at run time.
test-asan: TREE = $(BUILD)/asan
test-asan:
	@$(SETUP) $(FOR_TESTS) sanitize
	$(CONFIGURE) $(SANITIZED)=address,undefined
	$(COMPILE)
	$(CC) -shared -fPIC tools/keep_loaded.c -o "$(TREE)/keep_loaded.so"
	LD_PRELOAD="$(abspath $(TREE))/keep_loaded.so" ASAN_OPTIONS=verify_asan_link_order=0:intercept_tls_get_addr=0 \
	$(CTEST) --parallel $(JOBS) --label-exclude gpu --no-tests=error

# Older ThreadSanitizers cannot start under the address randomisation of newer kernels.
test-tsan: TREE = $(BUILD)/tsan
test-tsan:
	@$(SETUP) $(FOR_TESTS) sanitize
	$(CONFIGURE) $(SANITIZED)=thread
	$(COMPILE) --target threaded_tests
	$$(setarch -R echo setarch -R 2> /dev/null) $(CTEST) --parallel $(JOBS) \
	--label-regex threads --label-exclude gpu --no-tests=error

fuzz: TREE = $(BUILD)/fuzz
fuzz:
	@$(SETUP) build python fuzz
	$(CONFIGURE) -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O1 -g1" \
	-DKERNTIME_SANITIZE=address,undefined,fuzzer-no-link
	$(COMPILE) --target fuzzers
	python3 tests/fuzz/run.py "$(TREE)" $(PARSERS) $(if $(CPU_SECONDS),--seconds $(CPU_SECONDS))

# The long versions of tests that `make test` runs briefly.
endurance: test-build
	KERNTIME_ENDURANCE=1 python3 -m pytest tests/hardening --capture=no --verbose

bench:
	@$(SETUP) build demo cuda webgpu module bench
	$(CONFIGURE)
	$(COMPILE) --target all benchmarks
	python3 bench/run.py $(AREAS)

# clang-tidy needs the headers that the build generates.
lint-build:
	@$(SETUP) build cuda webgpu module bench lint
	$(CONFIGURE)
	$(COMPILE) --target all benchmarks

lint: lint-build
	tools/lint

format:
	@$(SETUP) lint
	tools/lint --fix

clean:
	rm -rf "$(BUILD)"
