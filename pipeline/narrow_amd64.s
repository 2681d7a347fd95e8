#include "textflag.h"

// Only SSE2, which every amd64 has.
TEXT ·packFours(SB), NOSPLIT, $0-40
	MOVQ   to+0(FP), DI
	MOVQ   from+8(FP), SI
	MOVQ   groups+16(FP), DX
	MOVL   yShift+24(FP), CX
	MOVL   $0x10000, AX
	SHLL   CX, AX
	INCL   AX
	MOVQ   AX, X7
	PSHUFD $0, X7, X7             // the factors of x and y
	MOVL   stampShift+28(FP), AX
	MOVQ   AX, X6
	PXOR   X5, X5

group:
	MOVOU   (SI), X0
	MOVOU   16(SI), X1
	POR     X0, X5
	POR     X1, X5
	MOVO    X0, X2
	SHUFPS  $0x88, X1, X0 // four places
	SHUFPS  $0xdd, X1, X2 // four stamps
	PMADDWL X7, X0
	PSLLL   X6, X2
	POR     X2, X0
	MOVOU   X0, (DI)
	ADDQ    $32, SI
	ADDQ    $16, DI
	DECQ    DX
	JNZ     group

	PSHUFD $0x4e, X5, X0
	POR    X0, X5
	MOVQ   X5, ret+32(FP)
	RET
