# `make demo` and `make test` need only Go. `make build` also uses CUDA 12 or 13
# where it finds one. The compat, dist, wheel, lint and ptx targets fetch their tools with .ci/tool.

FUZZTIME ?= 30s
SEED ?= 1
JOBS ?= 20000
PREFIX ?= /usr/local
DIST ?= dist

# The programs and the wheel share one version. A build that is not of its tag names its commit too.
# Without the .git test, sources unpacked inside another repository would take that one's commit.
release := $(if $(wildcard python/pyproject.toml),$(shell sed -n 's/^version = "\(.*\)"/\1/p' python/pyproject.toml))
commit := $(if $(wildcard .git),$(shell git describe --tags --match 'v$(release)' --always --dirty 2>/dev/null))
VERSION ?= $(if $(release),$(release)$(addprefix +,$(filter-out v$(release),$(commit:v$(release)-%=%))))
RELEASE := -trimpath -ldflags='-s -w$(if $(VERSION), -X github.com/fftq/fftq/internal/version.stamp=$(VERSION))'

# A toolkit keeps its files under targets/ (NVIDIA's and conda's) or at its top.
# A CUDA_HOME that is set is the only place tried, so a typo cannot pick another version.
cuda_targets := $(shell uname -m)-linux sbsa-linux
cuda_homes := $(or $(CUDA_HOME),$(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc))) /usr/local/cuda)
cuda_dirs := $(foreach home,$(cuda_homes),$(addprefix $(home)/targets/,$(cuda_targets)) $(home))
cuda := $(abspath $(firstword $(foreach dir,$(cuda_dirs),\
	$(and $(wildcard $(dir)/include/cuda.h),$(wildcard $(dir)/include/cufft.h),$(dir)))))
no_cuda := found no cuda.h and cufft.h under $(strip $(cuda_homes)); set CUDA_HOME to a CUDA 12 or 13 toolkit

# Linking against the stubs needs no driver. gpu/include has to come first: see its cuda.h.
cuda_env = $(if $(cuda),,$(error $(no_cuda)))CGO_ENABLED=1 \
	CGO_CFLAGS='-O2 "-I$(CURDIR)/gpu/include" -I$(cuda)/include -Wno-deprecated-declarations $(CGO_CFLAGS)' \
	CGO_LDFLAGS='$(addprefix -L,$(wildcard $(addprefix $(cuda)/,lib64/stubs lib/stubs lib64 lib))) $(CGO_LDFLAGS)'
# Names are then looked up as in fftq, which has no cgo. It also lets all toolkits share most compiled packages.
cuda_tags := cuda,netgo,osusergo
cuda_packages := ./gpu/... ./cmd/fftq-cuda/...
generator := internal/device/simd/gen
bench_programs := bin/echo bin/relay bin/client bin/transform
platforms := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64
dist_plain := $(addprefix dist-,$(platforms))
dist_cuda := dist-cuda12 dist-cuda13
dist_wheels := $(addprefix dist-wheel-,$(platforms))

# Go knows what is out of date, so the binaries are phony too.
.PHONY: build bin/fftq bin/fftq-cuda bin/gpu.test $(bench_programs) demo bench bench-build test compat chaos test-gpu fuzz
.PHONY: lint lint-go lint-python lint-cuda ptx check-ptx asm check-asm clean
.PHONY: install uninstall dist $(dist_plain) $(dist_cuda) dist-wheel $(dist_wheels) wheel

build: bin/fftq $(if $(cuda),bin/fftq-cuda)
ifeq ($(cuda),)
	@echo "Built for the CPU only: $(no_cuda)."
endif

bin/fftq:
	CGO_ENABLED=0 go build $(RELEASE) -o $@ ./cmd/fftq

bin/fftq-cuda:
	$(cuda_env) go build -tags $(cuda_tags) $(RELEASE) -o $@ ./cmd/fftq-cuda

demo: build
	bin/fftq demo

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/fftq $(if $(cuda),bin/fftq-cuda )"$(DESTDIR)$(PREFIX)/bin"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/fftq" "$(DESTDIR)$(PREFIX)/bin/fftq-cuda"

# Needs Linux on amd64, for the CUDA programs. An earlier version's files would get into the checksums.
dist:
	rm -f "$(DIST)"/fftq-*.tar.gz "$(DIST)"/fftq-*.zip "$(DIST)"/fftq-*.whl "$(DIST)/SHA256SUMS"
	$(MAKE) $(dist_plain) $(dist_cuda) dist-wheel $(dist_wheels) VERSION='$(VERSION)'
	cd "$(DIST)" && sha256sum fftq-*.tar.gz fftq-*.zip fftq-*.whl >SHA256SUMS

# Each platform's programs are built once, for its archives and its wheel.
programs := bin/dist
goos = $(word 1,$(subst -, ,$*))
goarch = $(word 2,$(subst -, ,$*))
programs_plain := $(addprefix programs-,$(platforms))
programs_cuda := $(foreach arch,amd64 arm64,programs-linux-$(arch)-cuda12 programs-linux-$(arch)-cuda13)
.PHONY: $(programs_plain) $(programs_cuda) cuda-program

$(programs_plain): programs-%:
	GOOS=$(goos) GOARCH=$(goarch) CGO_ENABLED=0 bash .ci/program $(programs)/$* ./cmd/fftq $(RELEASE)

# The pinned compiler links against an old glibc. gorgonia.org/cu names this machine's headers and libraries,
# so the flags put the compiler's own before them.
toolkit_cuda12 := cuda-12.9
toolkit_cuda13 := cuda-13.0
$(programs_cuda): programs-%:
	toolkit=$$(bash .ci/tool $(toolkit_$(lastword $(subst -, ,$*)))$(filter -arm64,-$(goarch))) && \
	compiler=$$(bash .ci/tool gcc-$(goarch)) && export CC=$$(echo "$$compiler"/bin/*-conda-linux-gnu-gcc) && \
	GOOS=linux GOARCH=$(goarch) CGO_CFLAGS='-idirafter /usr/include' CGO_LDFLAGS="-L$$("$$CC" -print-sysroot)/usr/lib64" \
		$(MAKE) cuda-program CUDA_HOME="$$toolkit" folder=$(programs)/$* VERSION='$(VERSION)'

# A make of its own, since the toolkit is looked for when this file is read.
cuda-program:
	$(cuda_env) bash .ci/program $(folder) ./cmd/fftq-cuda -tags $(cuda_tags) $(RELEASE)

$(dist_plain): dist-%: programs-%
	bash .ci/archive "$(DIST)/fftq-$(VERSION)-$*" $(programs)/$*

$(dist_cuda): dist-%: programs-linux-amd64 programs-linux-amd64-%
	bash .ci/archive "$(DIST)/fftq-$(VERSION)-linux-amd64-$*" $(patsubst programs-%,$(programs)/%,$^)

dist-wheel:
	bash .ci/wheel "$(DIST)"

dist-wheel-linux-amd64: programs-linux-amd64-cuda12 programs-linux-amd64-cuda13
dist-wheel-linux-arm64: programs-linux-arm64-cuda12 programs-linux-arm64-cuda13
$(dist_wheels): dist-wheel-%: programs-%
	bash .ci/wheel "$(DIST)" $(patsubst programs-%,$(programs)/%,$^)

# This machine's wheel, as the only one in its folder. The pinned CUDA tools need Linux on amd64, and micromamba.
host = $(shell go env GOHOSTOS)-$(shell go env GOHOSTARCH)
wheel:
	rm -f "$(DIST)"/fftq-*.whl
ifeq ($(shell uname -sm) $(notdir $(shell command -v micromamba)),Linux x86_64 micromamba)
	$(MAKE) dist-wheel-linux-amd64
else
	$(MAKE) programs-$(host) $(if $(cuda),cuda-program folder=$(programs)/own-cuda)
	bash .ci/wheel "$(DIST)" $(programs)/$(host) $(if $(cuda),$(programs)/own-cuda)
	$(if $(cuda),,@echo "This wheel is for the CPU only. On Linux, put micromamba on PATH or set CUDA_HOME.")
endif

# The race detector makes these packages many times slower, and they start no goroutines.
serial := internal/device/kernels internal/input/csv internal/input/mat internal/output/peaktable internal/output/plot
# One package is left to `make compat`.
packages_but = $$(echo "$$packages" | grep -v $(addprefix -e /,internal/testing/compat $(1)))

# RACE=1 adds the race detector, which needs a C compiler. It cannot see into assembly, so the vector kernels are tested without it.
# Vetting is left to `make lint`, since every dependency would be analysed again for the detector's build.
test:
ifeq ($(RACE),1)
	CGO_ENABLED=0 go test -vet=off -trimpath $(addprefix ./,$(serial)) ./internal/device/cpu
	packages=$$(go list ./...) && go test -vet=off -timeout=20m -race -skip='^TestDevice$$/^avx' $(call packages_but,$(serial))
else
	packages=$$(go list ./...) && go test -timeout=20m $(call packages_but)
endif

# Checks that nothing released is broken: see docs/upgrading.md. COMPAT takes the flags of `go test`.
compat: bin/fftq
	dir=$$(bash .ci/tool cuda-13.0) && $(MAKE) compat-with-cuda CUDA_HOME="$$dir"

# A make of its own, as cuda-program is. Package gpu cannot be read without CUDA's headers.
.PHONY: compat-with-cuda
compat-with-cuda:
	$(cuda_env) bash .ci/compat $(COMPAT)

# The full form of a test that `make test` runs briefly. SEED picks the faults and their order, and JOBS the length.
# The test gives up by itself when nothing moves.
chaos:
	go test $(if $(filter 1,$(RACE)),-race )-count=1 -timeout=0 -v -run='^TestChaos$$' ./internal/testing/e2e -chaos.jobs=$(JOBS) -chaos.seed=$(SEED)

test-gpu:
	$(cuda_env) go test -tags $(cuda_tags) ./gpu/...

# The GPU tests, to run on a machine that has a GPU but no Go.
bin/gpu.test:
	$(cuda_env) go test -c -tags $(cuda_tags) $(RELEASE) -o $@ ./gpu

$(bench_programs):
	CGO_ENABLED=0 go build $(RELEASE) -o $@ ./bench/$(@F)

# All that bench/run.py needs on a machine that has no Go.
bench-build: build $(bench_programs)

# Needs NumPy and SciPy, and uses CuPy and Dask if they are there. BENCH takes the flags of run.py.
bench: bench-build
	python3 bench/run.py $(BENCH)

fuzz:
	bash .ci/fuzz $(FUZZTIME)

lint: lint-go lint-python $(if $(cuda),lint-cuda)

# With these settings the linters reuse the packages that the build compiled.
lint-go lint-cuda: export GOFLAGS := $(shell go env GOFLAGS) -trimpath
lint-go: export CGO_ENABLED := 0
# golangci-lint caches each finding with its file's path. In a cache that checkouts share,
# it would look for the nolint comments in the checkout that came first, which may be gone.
lint-go lint-cuda: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

lint-go:
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "gofmt would change:" $$files; exit 1; }
	go mod tidy -diff
	go -C $(generator) mod tidy -diff
	go vet ./...
	dir=$$(bash .ci/tool golangci-lint) && "$$dir/bin/golangci-lint" run && cd $(generator) && "$$dir/bin/golangci-lint" run

lint-cuda:
	$(cuda_env) go vet -tags $(cuda_tags) $(cuda_packages)
	dir=$$(bash .ci/tool golangci-lint) && $(cuda_env) "$$dir/bin/golangci-lint" run --build-tags $(cuda_tags) $(cuda_packages)

typed_python = $(wildcard $(shell git ls-files --cached --others --exclude-standard \
	'*.py' ':!*/tests/*' ':!*/testdata/*' ':!*/test_*.py' ':!*_test.py' ':!*/conftest.py'))

lint-python:
	dir=$$(bash .ci/tool python) && "$$dir/bin/ruff" check && "$$dir/bin/ruff" format --check && \
		"$$dir/bin/mypy" $(typed_python)

compile_ptx = dir=$$(bash .ci/tool nvrtc) && python3 .ci/ptx.py "$$dir/lib/libnvrtc.so.12" gpu/kernels.cu

ptx:
	$(compile_ptx) gpu/kernels.ptx

check-ptx:
	@mkdir -p bin
	$(compile_ptx) bin/kernels.ptx
	@cmp bin/kernels.ptx gpu/kernels.ptx || { echo "gpu/kernels.ptx does not match its source; run make ptx"; exit 1; }

asm:
	CGO_ENABLED=0 go run -C $(generator) -trimpath . "$(CURDIR)"

# The files go outside the module, where no other command takes them for its sources.
check-asm:
	fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
	CGO_ENABLED=0 go run -C $(generator) -trimpath . "$$fresh" && cd "$$fresh" && for file in $$(find . -type f); do \
		cmp "$$file" "$(CURDIR)/$$file" || { echo "$$file does not match its source; run make asm"; exit 1; }; done

clean:
	rm -rf bin dist .mypy_cache .ruff_cache
