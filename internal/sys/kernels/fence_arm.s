#include "textflag.h"

TEXT ·Fence(SB), NOSPLIT, $0-0
	DMB MB_SY
	RET
