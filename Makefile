PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# Without cached bytecode, each start of nodrop would compile its libraries anew.
unexport PYTHONDONTWRITEBYTECODE

PACKAGES := build-essential dpdk libdpdk-dev libjansson-dev meson ninja-build pkg-config \
	python3-venv ethtool iproute2
TEST_PACKAGES := chromium clang clang-format clang-tidy conntrack dpdk-dev dpdk-doc git libbpf1 libclang-rt-dev \
	iperf3 nginx ngtcp2-client ngtcp2-server openssl sockperf wrk \
	libnss-wrapper libunbound8 libxdp1 linux-perf nftables openssh-client openssh-server procps sudo tshark \
	podman rt-tests runc

GUEST_PACKAGES := busybox-static cpio kmod
LAB_PACKAGES := $(GUEST_PACKAGES) debian-archive-keyring e2fsprogs mmdebstrap openssh-client

PROGRAMS := nodrop-gen nodrop-fwd
C_FILES := $(wildcard dataplane/*/*.[ch])
C_BUILD := .cache/lint-build

# Only what is missing, so that nobody is asked for a password twice.
define install_packages
	@missing=$$(for package in $(1); do \
		dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || \
		echo $$package; done); \
	[ -z "$$missing" ] || { echo Installing $$missing && $(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends $$missing >/dev/null; }
endef

.PHONY: run $(PROGRAMS) setup setup-dev packages test-packages test test-fast test-long lint \
	test-trex test-vpp test-threads coverage-c \
	test-guest lab lab-packages lab-down test-lab test-lab-brief bench nightly schema flags clean
ifndef SIDE_BY_SIDE
.NOTPARALLEL:
endif

# The C is built while the libraries are installed. Python compiles those that the run imports.
# An interval needs five starts, so it is that of MRR, which is the quickest rate to measure.
run: packages
	@$(MAKE) --silent --jobs 3 SIDE_BY_SIDE=1 .venv/.installed $(PROGRAMS)
	$(BIN)/nodrop measure ndrpdr --quick
	$(BIN)/nodrop measure mrr --quick --repeat 5

$(PROGRAMS): | packages
	PYTHONPATH=harness $(PYTHON) -m nodrop.dpdk.ahead $@

setup: .venv/.installed .venv/.compiled
setup-dev: .venv/.installed-dev .venv/.compiled

packages:
	$(call install_packages,$(PACKAGES))

test-packages:
	$(call install_packages,$(PACKAGES) $(TEST_PACKAGES))

.venv/.installed: pyproject.toml | packages
	sh harness/install.sh $(PYTHON) .
	touch $@

.venv/.installed-dev: pyproject.toml | test-packages
	sh harness/install.sh $(PYTHON) '.[dev]'
	touch $@ .venv/.installed

# For those whose Python may not cache bytecode. Some libraries ship files that do not compile.
.venv/.compiled: .venv/.installed
	$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib || true
	touch $@

# Files run side by side, and then each test that measures has the machine to itself.
IN_PARALLEL := -n 3 --dist loadfile --no-loadscope-reorder
test: lint
	$(BIN)/pytest $(IN_PARALLEL) -m 'not (measures or long or trex or vpp or guest or lab)'
	$(BIN)/pytest -m 'measures and not (long or trex or vpp or guest or lab)'

test-long: setup-dev
	$(BIN)/pytest $(IN_PARALLEL) -m 'long and not (measures or trex or vpp or guest or lab)'
	$(BIN)/pytest -m 'long and measures and not (trex or vpp or guest or lab)'

# No root and no real frames.
FAST_TESTS := search/tests results/tests \
	$(addprefix harness/tests/,commands pinned procedures scenario traffic)
test-fast: setup-dev
	$(BIN)/pytest -q -n 2 --no-frames -m 'not (slow or long or measures)' $(FAST_TESTS)

# The C, built by clang to watch it run. Neither is part of `make test`.
INSTRUMENTED := $(BIN)/python -m pytest -p dataplane.tests.instrumented
test-threads: setup-dev
	$(INSTRUMENTED) --instrument=thread dataplane/tests/threads.py

coverage-c: setup-dev
	$(call install_packages,llvm)
	$(INSTRUMENTED) --instrument=coverage dataplane/tests/test_*.py dataplane/tests/threads.py \
		harness/tests/duts/test_external.py harness/tests/whole/test_capture.py
	@cat .cache/coverage-build/coverage.txt

lint: setup-dev $(C_BUILD)/passed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/robocop check suites examples

$(C_BUILD)/passed: $(C_FILES) $(wildcard dataplane/.clang-* dataplane/meson* dataplane/*/meson.build) \
		| test-packages
	clang-format --dry-run --Werror $(C_FILES)
	rm -rf $(C_BUILD)
	CC=clang meson setup $(C_BUILD) dataplane -Db_lto=false -Dtests=true >/dev/null
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -n 4 -P $$(nproc) clang-tidy --quiet -p $(C_BUILD)
	touch $@

test-trex: setup-dev
	@[ -n "$(TREX_DIR)" ] || { echo "Usage: make test-trex TREX_DIR=/opt/trex/v3.08"; exit 2; }
	TREX_DIR="$(TREX_DIR)" $(BIN)/pytest -m trex -s

test-vpp: setup-dev
	@[ -n "$(VPP_DIR)" ] || { echo "Usage: make test-vpp VPP_DIR=/opt/vpp"; exit 2; }
	VPP_DIR="$(VPP_DIR)" $(BIN)/pytest -m vpp -s

test-guest: setup-dev
	$(call install_packages,$(GUEST_PACKAGES) ipvsadm qemu-system-x86 wireguard-tools)
	$(BIN)/pytest -m guest -s

lab-packages:
	$(call install_packages,$(LAB_PACKAGES))

# The CPUs are emulated too, unless you ask for `make lab KVM=1`.
lab: setup lab-packages
	$(BIN)/python -m nodrop.emulated up $(if $(filter 1,$(KVM)),--kvm)

lab-down: setup
	$(BIN)/python -m nodrop.emulated down

# These start a lab of their own.
test-lab: setup-dev lab-packages
	KVM=$(KVM) $(BIN)/pytest -m lab -v --durations=0

test-lab-brief: setup-dev lab-packages
	KVM=$(KVM) $(BIN)/pytest -m 'lab and brief' -v --durations=0

# `make bench ONLY='mlr plr'` picks the scripts that have one of those words in their names.
bench: setup-dev
	@$(BIN)/python harness/bench/_run.py $(ONLY)

# Scripts rely on `make nightly` exiting with 1 for a regression, but make turns every failure into
# 2. It passes a 1 on only in its --question mode, where it runs just the lines that begin with +.
# A dry run (-n) would run those lines too, so it is left as it is.
DRY_RUN := $(findstring n,$(firstword -$(MAKEFLAGS)))
ifeq ($(MAKECMDGOALS)$(DRY_RUN),nightly)
MAKEFLAGS += --question
ANSWER := +
endif
SUITE ?= trending
nightly:
	$(ANSWER)@MAKEFLAGS= $(MAKE) --silent setup
	$(ANSWER)$(BIN)/nodrop suite $(SUITE) --trend $(ARGS)

schema: setup
	$(BIN)/python -c 'from nodrop_results.store import run_schema; print(run_schema())' \
		> docs/run.schema.json
	$(BIN)/python -m nodrop.cli.catalogue

flags: setup
	$(BIN)/python docs/flags.py > docs/flags.md

clean:
	rm -rf .venv .cache .tox
