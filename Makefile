# A thin front for CMake. Each target first installs what it lacks with tools/setup; SETUP=true leaves that to you.
SHELL := bash
BUILD ?= build
JOBS ?= $(shell nproc)
SETUP ?= tools/setup
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
DIST ?= dist

export KERNTIME_BUILD := $(abspath $(BUILD))
export PATH := $(KERNTIME_BUILD)/venv/bin:$(PATH):$(KERNTIME_BUILD)/tools/usr/bin

# Where tools/setup puts optional headers and libraries.
export CMAKE_PREFIX_PATH := $(KERNTIME_BUILD)/conda:$(KERNTIME_BUILD)/deps:$(KERNTIME_BUILD)/deps/nvidia/cu13$(if $(CMAKE_PREFIX_PATH),:$(CMAKE_PREFIX_PATH))

CUDA_IF_USEFUL := $(if $(wildcard /dev/nvidiactl /dev/dxg),cuda)
FOR_TESTS := build demo cuda nvcc webgpu wheel test

TREE = $(BUILD)
CONFIGURE = @cmake -B "$(TREE)" $$(test -e "$(TREE)/CMakeCache.txt" || ! command -v ninja > /dev/null || echo -GNinja) $(CMAKE_FLAGS)
COMPILE = @cmake --build "$(TREE)" --parallel $(JOBS)
CTEST = ctest --test-dir "$(TREE)" --output-on-failure

# With no optimiser a build takes half the time, and every access is there to be checked.
SANITIZED = -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O0 -g1" -DKERNTIME_SANITIZE

.PHONY: all demo install package wheel test test-install test-gpu test-asan test-tsan fuzz endurance bench lint format clean
.PHONY: test-build lint-build
.NOTPARALLEL:

# The tests must not see the peaks that were measured on this machine.
test test-install test-gpu test-asan test-tsan: export XDG_CACHE_HOME := $(KERNTIME_BUILD)/cache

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

wheel:
	@$(SETUP) build wheel
	python3 -m pip wheel --no-deps --wheel-dir "$(DIST)" .

test-build:
	@$(SETUP) $(FOR_TESTS)
	$(CONFIGURE)
	$(COMPILE)

test: test-build
	$(CTEST) --parallel $(JOBS) --label-exclude gpu --no-tests=error
	python3 -m pytest -m "not gpu and not install" --numprocesses auto --maxprocesses 4

test-install:
	@$(SETUP) build demo cuda package wheel test
	python3 -m pytest tests/install

test-gpu: test-build
	$(CTEST) --label-regex gpu
	python3 -m pytest -m gpu

# LeakSanitizer crashes when it follows the thread-local storage of a driver that was loaded at run time.
test-asan: TREE = $(BUILD)/asan
test-asan:
	@$(SETUP) $(FOR_TESTS)
	$(CONFIGURE) $(SANITIZED)=address,undefined
	$(COMPILE)
	$(CC) -shared -fPIC tools/keep_loaded.c -o "$(TREE)/keep_loaded.so"
	LD_PRELOAD="$(abspath $(TREE))/keep_loaded.so" ASAN_OPTIONS=verify_asan_link_order=0:intercept_tls_get_addr=0 \
	$(CTEST) --parallel $(JOBS) --label-exclude gpu --no-tests=error

# Older ThreadSanitizers cannot start under the address randomisation of newer kernels.
test-tsan: TREE = $(BUILD)/tsan
test-tsan:
	@$(SETUP) $(FOR_TESTS)
	$(CONFIGURE) $(SANITIZED)=thread
	$(COMPILE) --target threaded_tests
	$$(setarch -R echo setarch -R 2> /dev/null) $(CTEST) --label-regex threads --label-exclude gpu --no-tests=error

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
	@$(SETUP) build demo cuda webgpu wheel bench
	$(CONFIGURE)
	$(COMPILE) --target all benchmarks
	python3 bench/run.py $(AREAS)

# clang-tidy needs the headers that the build generates.
lint-build:
	@$(SETUP) build cuda webgpu wheel bench lint
	$(CONFIGURE)
	$(COMPILE) --target all benchmarks

lint: lint-build
	tools/lint

format:
	@$(SETUP) lint
	tools/lint --fix

clean:
	rm -rf "$(BUILD)"
