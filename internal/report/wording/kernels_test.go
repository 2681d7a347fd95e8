package wording_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/report/wording"
)

func TestKernelNamesAreShortenedAndStayApart(t *testing.T) {
	const gemm = "sm80_xmma_fprop_implicit_gemm_f16f16_tilesize"
	want := wording.KernelNames{
		"flow":                         "flow",
		"at::native::reduce_kernel":    "reduce_kernel",
		"left::resize":                 "left::resize",
		"right::resize":                "right::resize",
		"cudnn::" + gemm + "64_nhwc":   "sm80_xmma_fprop_impl...ze64_nhwc",
		gemm + "128_stage4_execute":    gemm + "128_stage4_execute",
		"a::" + gemm + "256_4_execute": gemm + "256_4_execute",
	}
	if diff := cmp.Diff(want, wording.ShortenKernels(slices.Collect(maps.Keys(want))...)); diff != "" {
		t.Error(diff)
	}
}
