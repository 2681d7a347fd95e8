# No cgo: one build serves every JetPack. Only the race detector needs it.
export CGO_ENABLED = 0

CLANG ?= clang-14
PREFIX ?= /usr/local
ARCH := $(patsubst arm,armv7,$(shell go env GOARCH))
KERNELS = internal/sys/kernels/cuda
PTX = $(CLANG) -x cuda --cuda-device-only -nocudainc -nocudalib -O2 -Wall -Werror -Wno-unknown-cuda-version -S

# Go would ask for the soft-float loader, which a TK1 lacks.
ARMV7_LOADER = -I /lib/ld-linux-armhf.so.3
# The first argument is amd64, arm64 or armv7.
go_build = GOARCH=$(1:armv7=arm) GOARM=7 go build -trimpath -buildvcs=auto \
  -ldflags='-s -w$(if $(filter armv7,$1), $(ARMV7_LOADER))'

.PHONY: build demo cross install install-hub dist test test-arm test-dist test-board race fuzz score score-watch serial-speed lint generate gpu-check clean FORCE

build: build/jetlag build/jetlag-hub
cross: build/jetlag-arm64 build/jetlag-armv7

# It watches the tutorial's robot, which needs no GPU.
demo: build/jetlag
	@$(MAKE) --silent -C examples/robot
	build/jetlag watch --frame nvtx:frame --period 50ms --budget 40ms --force --out demo.jetlag -- examples/robot/robot

# Go knows what is up to date.
build/jetlag build/jetlag-hub: FORCE
	@$(call go_build,$(ARCH)) -o $@ ./cmd/$(@F)
build/jetlag-hub-%: FORCE
	@$(call go_build,$*) -o $@ ./cmd/jetlag-hub
build/jetlag-%: FORCE
	@$(call go_build,$*) -o $@ ./cmd/jetlag

build/stage/jetlag-hub-%: build/jetlag-hub-% build/jetlag-hub
	scripts/stage.sh jetlag-hub $*
build/stage/jetlag-%: build/jetlag-% build/jetlag
	scripts/stage.sh jetlag $*
.SECONDARY:

install: build/stage/jetlag-$(ARCH)
	scripts/install.sh $< "$(PREFIX)" "$(DESTDIR)"
install-hub: build/stage/jetlag-hub-$(ARCH)
	scripts/install.sh $< "$(PREFIX)" "$(DESTDIR)"

dist: $(addprefix build/stage/jetlag-,amd64 arm64 armv7 hub-amd64 hub-arm64 hub-armv7)
	rm -rf build/dist
	for arch in amd64 arm64 armv7; do scripts/pack.sh jetlag $$arch && scripts/pack.sh jetlag-hub $$arch || exit; done
	cd build/dist && sha256sum * >SHA256SUMS

# The cache cannot see that the commands' tests build a binary.
test:
	go test -count=1 -parallel 4 -timeout 20m ./...

# The layouts that Go shares with the kernels and the driver, on both kinds of board.
ARM_PACKAGES = ./cudaops ./pipeline/... ./internal/sys/shm/ring ./internal/record ./tegra
test-arm:
	GOARCH=arm64 go test -exec 'qemu-aarch64 -L /usr/aarch64-linux-gnu' $(ARM_PACKAGES)
	GOARCH=arm GOARM=7 go test -ldflags='$(ARMV7_LOADER)' -exec 'qemu-arm -L /usr/arm-linux-gnueabihf' $(ARM_PACKAGES)

# It installs the packages into folders of its own, and runs those for ARM under qemu-user.
test-dist: dist
	go test -count=1 ./test -run '^TestDist' -dist $(CURDIR)/build/dist

# It boots an arm64 Debian under qemu-system, and installs the package there.
test-board: build/stage/jetlag-arm64
	rm -rf build/board
	scripts/pack.sh jetlag arm64 build/board
	go test -count=1 -timeout 30m ./test -run '^TestVirtualBoard' -v -virtual-board $(CURDIR)/build/board

race:
	CGO_ENABLED=1 go test -count=1 -timeout 30m -race ./...

# FUZZ is a pattern that picks targets by folder and name.
FUZZTIME ?= 2m
fuzz:
	scripts/fuzz.sh $(FUZZTIME) '$(FUZZ)'

serial-speed:
	go test -count=1 ./test -run '^TestSerialSpeed' -v -serial

# How often jetlag why names a fault that was injected. It needs root.
SEED ?= $(shell date +%s)
score:
	go test -count=1 -timeout 10m ./test -run '^TestScore' -v -score $(SEED)

# How often jetlag watch agrees with a generated program's own account of its frames.
COUNT ?= 300
JOBS ?= 4
score-watch: build/jetlag
	go run ./scripts/shapes -jetlag $< -seed $(SEED) -count $(COUNT) -jobs $(JOBS)

lint:
	! gofmt -l . | grep .
	go vet ./...
	GOARCH=arm go vet ./...
	golangci-lint run

# The PTX and the MessagePack code are committed, so that building needs only Go. So is the manual's page of flags.
generate:
	$(PTX) --cuda-gpu-arch=sm_53 $(KERNELS)/kernels.cu -o $(KERNELS)/kernels64.ptx
	$(PTX) --cuda-gpu-arch=sm_32 -m32 $(KERNELS)/kernels.cu -o $(KERNELS)/kernels32.ptx
	go generate ./...
	$(MAKE) build
	go run ./scripts/manpages -markdown docs/reference/flags.md build/jetlag build/jetlag-hub

gpu-check: build/jetlag-$(ARCH)
	scripts/bundle-gpu-check.sh build/gpu-check $<

clean:
	rm -rf build
