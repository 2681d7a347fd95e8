# No cgo: one build serves every JetPack. Only the race detector needs it.
export CGO_ENABLED = 0

CLANG ?= clang-14
GO_BUILD = go build -trimpath
# Go would ask for the soft-float loader, which a TK1 lacks.
ARMV7_LOADER = -I /lib/ld-linux-armhf.so.3
KERNELS = internal/kernels/cuda
PTX = $(CLANG) -x cuda --cuda-device-only -nocudainc -nocudalib -O2 -Wall -Werror -Wno-unknown-cuda-version -S

.PHONY: build test test-arm race lint score generate cross gpu-check clean

build:
	$(GO_BUILD) -ldflags='-s -w' -o build/jetlag ./cmd/jetlag
	$(GO_BUILD) -ldflags='-s -w' -o build/jetlag-hub ./cmd/jetlag-hub

# The cache cannot see that the commands' tests build a binary.
test:
	go test -count=1 ./...

# The layouts that Go shares with the kernels and the driver, on both kinds of board.
ARM_PACKAGES = ./cudaops ./pipeline/... ./internal/ring ./internal/record ./tegra
test-arm: cross
	GOARCH=arm64 go test -exec 'qemu-aarch64 -L /usr/aarch64-linux-gnu' $(ARM_PACKAGES)
	GOARCH=arm GOARM=7 go test -ldflags='$(ARMV7_LOADER)' -exec 'qemu-arm -L /usr/arm-linux-gnueabihf' $(ARM_PACKAGES)
	readelf -d build/jetlag-armv7 | grep -q libpthread.so.0
	qemu-arm -L /usr/arm-linux-gnueabihf build/jetlag-armv7 --version

race:
	CGO_ENABLED=1 go test -count=1 -race ./...

# How often jetlag why names a fault that was injected. It needs root.
SEED ?= $(shell date +%s)
score:
	go test -count=1 -timeout 10m ./cmd/jetlag -run '^TestScore' -v -score $(SEED)

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet ./...
	GOARCH=arm go vet ./...
	golangci-lint run

# The PTX and the MessagePack code are committed, so that building needs only Go.
generate:
	$(PTX) --cuda-gpu-arch=sm_53 $(KERNELS)/kernels.cu -o $(KERNELS)/kernels64.ptx
	$(PTX) --cuda-gpu-arch=sm_32 -m32 $(KERNELS)/kernels.cu -o $(KERNELS)/kernels32.ptx
	go generate ./...

cross:
	GOARCH=arm64 $(GO_BUILD) -ldflags='-s -w' -o build/jetlag-arm64 ./cmd/jetlag
	GOARCH=arm GOARM=7 $(GO_BUILD) -ldflags='-s -w $(ARMV7_LOADER)' -o build/jetlag-armv7 ./cmd/jetlag

gpu-check:
	scripts/bundle-gpu-check.sh build/gpu-check

clean:
	rm -rf build
