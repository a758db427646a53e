# A front end to CMake, which does the work. Options go in CMAKE_FLAGS, such as -DSATEEN_CUDA=OFF.
BUILD ?= build
PREFIX ?= /usr/local

.PHONY: all demo test coverage bench install clean

# $(call compile,PACKAGE_GROUPS,CMAKE_OPTIONS)
define compile
	@scripts/install-packages.sh $(1)
	cmake -G Ninja -B "$(BUILD)" --log-level=NOTICE $(2) $(CMAKE_FLAGS)
	cmake --build "$(BUILD)"
endef

all:
	$(call compile,build)

demo: all
	BUILD="$(BUILD)" examples/demo.sh

test:
	$(call compile,build test,-DSATEEN_TESTS=ON)
	ctest --test-dir "$(BUILD)" --parallel $$(nproc) --output-on-failure --no-tests=error $(CTEST_FLAGS)

coverage: BUILD = build-coverage
coverage:
	$(call compile,build test,-DSATEEN_TESTS=ON -DCMAKE_C_FLAGS_RELEASE="-Og --coverage -fprofile-update=single")
	scripts/coverage.sh "$(BUILD)" $(CTEST_FLAGS)

bench:
	$(call compile,build test bench,-DSATEEN_TESTS=ON)
	bench/run.sh "$(BUILD)" $(BENCHMARKS)

# The shell leaves the ~ of PREFIX=~/folder to us.
install: all
	cmake --install "$(BUILD)" --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

clean:
	cmake --build "$(BUILD)" --target clean
