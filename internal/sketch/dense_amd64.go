package sketch

import "golang.org/x/sys/cpu"

func raiseAll(all *words, body *[denseBytes]byte) {
	if cpu.X86.HasAVX2 {
		raiseByVector(all, body)
	} else {
		raiseByWord(all, body)
	}
}

// raiseByVector is raiseByWord on four words at once. A month of visitors is little else.
//
//go:noescape
func raiseByVector(all *words, body *[denseBytes]byte)
