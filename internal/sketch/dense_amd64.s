#include "go_asm.h"
#include "textflag.h"

// spread takes bytes 0-15 and 8-23 of a body to four words. 0x80 gives a zero.
DATA spread<>+0(SB)/8, $0x8080050403020100
DATA spread<>+8(SB)/8, $0x80800b0a09080706
DATA spread<>+16(SB)/8, $0x8080090807060504
DATA spread<>+24(SB)/8, $0x80800f0e0d0c0b0a
GLOBL spread<>(SB), RODATA|NOPTR, $32

// func raiseByVector(all *words, body *[denseBytes]byte)
TEXT ·raiseByVector(SB), NOSPLIT, $0-16
	MOVQ         all+0(FP), DI
	MOVQ         body+8(FP), SI
	LEAQ         const_denseBytes(SI), CX
	MOVQ         $const_topBits, AX
	VMOVQ        AX, X6
	VPBROADCASTQ X6, Y6
	VMOVDQU      spread<>(SB), Y7

	// The names are those of the function larger.
four:
	VMOVDQU     (DI), Y0           // a
	VMOVDQU     (SI), X1
	VINSERTI128 $1, 8(SI), Y1, Y1
	VPSHUFB     Y7, Y1, Y1         // b
	VPOR        Y6, Y0, Y2
	VPANDN      Y1, Y6, Y3
	VPSUBQ      Y3, Y2, Y2         // lowAtLeast
	VPXOR       Y0, Y1, Y4         // a^b
	VPANDN      Y2, Y4, Y2
	VPANDN      Y0, Y1, Y3
	VPOR        Y3, Y2, Y2
	VPAND       Y6, Y2, Y2         // atLeast
	VPADDQ      Y2, Y2, Y3
	VPSRLQ      $(const_rankBits-1), Y2, Y2
	VPSUBQ      Y2, Y3, Y2
	VPAND       Y4, Y2, Y2
	VPXOR       Y1, Y2, Y2
	VMOVDQU     Y2, (DI)
	ADDQ        $32, DI
	ADDQ        $(4*const_wordBytes), SI
	CMPQ        SI, CX
	JB          four

	VZEROUPPER
	RET
