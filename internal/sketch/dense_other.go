//go:build !amd64

package sketch

func raiseAll(all *words, body *[denseBytes]byte) { raiseByWord(all, body) }
