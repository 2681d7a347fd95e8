#include "go_asm.h"
#include "textflag.h"

// X4 holds the moments from n to xy, a byte each. Y5 to Y8 hold t, xt, yt and tt, lane by lane.
// Y3 is zero, Y12 the oldest time that is recent, Y13 the window, and Y14 twice the window.

// ADD_OCTET adds the neighbours whose times are in Y9 and Y10, and moves DI on to the next octet.
// One is recent if the high half of its time since Y12 is zero, and the low half is at most Y14.
#define ADD_OCTET \
	VPSUBQ    Y12, Y9, Y9                 \
	VPSUBQ    Y12, Y10, Y10               \
	VSHUFPS   $0xdd, Y10, Y9, Y11         \ // the high halves
	VSHUFPS   $0x88, Y10, Y9, Y9          \ // the low halves
	VPMAXUD   Y14, Y9, Y10                \
	VPXOR     Y14, Y10, Y10               \
	VPOR      Y11, Y10, Y10               \
	VPCMPEQD  Y3, Y10, Y10                \ // which are recent
	VMOVMSKPS Y10, BX                     \
	VMOVQ     octet_counts(DI)(BX*8), X11 \
	VPADDB    X11, X4, X4                 \
	VPSUBD    Y13, Y9, Y9                 \
	VPAND     Y10, Y9, Y9                 \ // dt, or zero
	VPADDD    Y9, Y5, Y5                  \
	VPMULLD   octet_dx(DI), Y9, Y11       \
	VPADDD    Y11, Y6, Y6                 \
	VPMULLD   octet_dy(DI), Y9, Y11       \
	VPADDD    Y11, Y7, Y7                 \
	VPMULDQ   Y9, Y9, Y11                 \ // the squares of the even lanes
	VPADDQ    Y11, Y8, Y8                 \
	VPSRLQ    $32, Y9, Y9                 \
	VPMULDQ   Y9, Y9, Y11                 \ // and of the odd ones
	VPADDQ    Y11, Y8, Y8                 \
	ADDQ      $octet__size, DI

TEXT ·gatherAVX2(SB), NOSPLIT, $0-32
	MOVQ patch+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ octets+24(FP), DI
	LEAQ (SI)(DX*8), R8     // SI and R8 to R11 are the five rows.
	LEAQ (R8)(DX*8), R9
	LEAQ (R9)(DX*8), R10
	LEAQ (R10)(DX*8), R11

	MOVL         $const_windowUS, AX
	VMOVQ        AX, X13
	VPBROADCASTQ X13, Y14
	VPBROADCASTQ 16(R9), Y12
	VPSUBQ       Y14, Y12, Y12
	VPBROADCASTD X13, Y13
	VPADDD       Y13, Y13, Y14

	MOVL  $1, AX     // The centre counts in n, and adds nothing to any other sum.
	VMOVQ AX, X4
	VPXOR Y3, Y3, Y3
	VPXOR Y5, Y5, Y5
	VPXOR Y6, Y6, Y6
	VPXOR Y7, Y7, Y7
	VPXOR Y8, Y8, Y8

	// Four columns of the two rows above the centre, and then of those below it.
	VMOVDQU (SI), Y9
	VMOVDQU (R8), Y10
	ADD_OCTET
	VMOVDQU (R10), Y9
	VMOVDQU (R11), Y10
	ADD_OCTET

	// The centre's own row, and the fifth column of the others.
	VMOVDQU     (R9), X9
	VINSERTI128 $1, 24(R9), Y9, Y9
	VMOVQ       32(SI), X10
	VPINSRQ     $1, 32(R8), X10, X10
	VMOVQ       32(R10), X11
	VPINSRQ     $1, 32(R11), X11, X11
	VINSERTI128 $1, X11, Y10, Y10
	ADD_OCTET

	// Each store is wider than its fields, and the next one writes over the rest.
	MOVQ         m+0(FP), DI
	VPMOVSXBW    X4, X4
	VMOVDQU      X4, moments_n(DI)
	VPHADDD      Y6, Y5, Y5
	VPHADDD      Y3, Y7, Y7
	VPHADDD      Y7, Y5, Y5
	VEXTRACTI128 $1, Y5, X6
	VPADDD       X6, X5, X5
	VMOVDQU      X5, moments_t(DI)
	VEXTRACTI128 $1, Y8, X9
	VPADDQ       X9, X8, X8
	VPSRLDQ      $8, X8, X9
	VPADDQ       X9, X8, X8
	VMOVQ        X8, moments_tt(DI)
	VZEROUPPER
	RET
