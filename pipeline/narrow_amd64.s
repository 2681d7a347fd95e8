#include "textflag.h"

TEXT ·packEights(SB), NOSPLIT, $0-40
	MOVQ         to+0(FP), DI
	MOVQ         from+8(FP), SI
	MOVQ         groups+16(FP), DX
	MOVL         yShift+24(FP), CX
	MOVL         $0x10000, AX
	SHLL         CX, AX
	INCL         AX
	VMOVQ        AX, X7
	VPBROADCASTD X7, Y7                // the factors of x and y
	MOVL         stampShift+28(FP), AX
	VMOVQ        AX, X6
	VPBROADCASTD X6, Y6
	VPXOR        Y5, Y5, Y5

group:
	VMOVDQU  (SI), Y0
	VMOVDQU  32(SI), Y1
	VPOR     Y0, Y1, Y2
	VPOR     Y2, Y5, Y5
	VSHUFPS  $0xdd, Y1, Y0, Y2 // eight stamps
	VSHUFPS  $0x88, Y1, Y0, Y0 // eight places
	VPMADDWD Y7, Y0, Y0
	VPSLLVD  Y6, Y2, Y2
	VPOR     Y2, Y0, Y0
	VPERMQ   $0xd8, Y0, Y0     // back in their order
	VMOVDQU  Y0, (DI)
	ADDQ     $64, SI
	ADDQ     $32, DI
	DECQ     DX
	JNZ      group

	VEXTRACTI128 $1, Y5, X0
	VPOR         X0, X5, X5
	VPSRLDQ      $8, X5, X0
	VPOR         X0, X5, X5
	VMOVQ        X5, ret+32(FP)
	VZEROUPPER
	RET
