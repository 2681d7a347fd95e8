# No cgo: one build serves every JetPack. Only the race detector needs it.
export CGO_ENABLED = 0

CLANG ?= clang-14
GO_BUILD = go build -trimpath
PTX = $(CLANG) -x cuda --cuda-device-only -nocudainc -nocudalib -O2 -Wall -Werror -Wno-unknown-cuda-version -S

.PHONY: build test race lint generate cross gpu-check clean

build:
	$(GO_BUILD) -ldflags='-s -w' -o build/jetlag ./cmd/jetlag

test:
	go test ./...

race:
	CGO_ENABLED=1 go test -race ./...

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet ./...
	GOARCH=arm go vet ./...
	golangci-lint run

# The PTX and the MessagePack code are committed, so that building needs only Go.
generate:
	$(PTX) --cuda-gpu-arch=sm_53 pipeline/kernels/kernels.cu -o pipeline/kernels/kernels64.ptx
	$(PTX) --cuda-gpu-arch=sm_32 -m32 pipeline/kernels/kernels.cu -o pipeline/kernels/kernels32.ptx
	go generate ./...

# Go would ask for the soft-float loader on armv7, which a TK1 lacks.
cross:
	GOARCH=arm64 $(GO_BUILD) -ldflags='-s -w' -o build/jetlag-arm64 ./cmd/jetlag
	GOARCH=arm GOARM=7 $(GO_BUILD) -ldflags='-s -w -I /lib/ld-linux-armhf.so.3' -o build/jetlag-armv7 ./cmd/jetlag

gpu-check:
	scripts/bundle-gpu-check.sh build/gpu-check

clean:
	rm -rf build
