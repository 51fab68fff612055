package sketch

import (
	"bytes"
	"errors"
)

// A Redis sketch is a string: a header, whose fifth byte gives the form, and the registers.
const (
	redisMagic       = "HYLL"
	redisHeaderBytes = 16
	redisDense       = 0
	redisSparse      = 1
)

// MaxRedisBytes is the length of the longest Redis sketch: an opcode for each register.
const MaxRedisBytes = redisHeaderBytes + 2*registers

var errDamagedRedis = errors.New("the sketch is damaged")

// IsRedis reports whether a Redis string starts as a sketch does.
func IsRedis(text []byte) bool { return bytes.HasPrefix(text, []byte(redisMagic)) }

// FromRedis reads the string in which Redis keeps a sketch.
func FromRedis(text []byte) (Sketch, error) {
	if !IsRedis(text) || len(text) < redisHeaderBytes {
		return nil, errDamagedRedis
	}
	var union Union
	union.outgrow() // Redis keeps too little of each hash for the exact form
	union.neverExact = true
	switch form, body := text[len(redisMagic)], text[redisHeaderBytes:]; {
	case form == redisDense && len(body) == denseBytes:
		raiseAll(union.words, (*[denseBytes]byte)(body))
	case form != redisSparse || !union.addRedisRuns(body):
		return nil, errDamagedRedis
	}
	s := union.Sketch()
	if !s.Valid() {
		return nil, errDamagedRedis
	}
	return s, nil
}

// addRedisRuns reports whether the opcodes cover the registers exactly.
func (u *Union) addRedisRuns(body []byte) bool {
	register := 0
	for ; len(body) > 0 && register < registers; body = body[1:] {
		switch code := int(body[0]); {
		case code >= 0x80: // 1vvvvvxx: the rank v+1, x+1 times
			end := register + code&3 + 1
			for ; register < min(end, registers); register++ {
				u.raise(register, code>>2&0x1f+1)
			}
			register = end
		case code < 0x40: // 00xxxxxx: x+1 empty registers
			register += code + 1
		case len(body) < 2:
			return false
		default: // 01xxxxxx yyyyyyyy: (x<<8|y)+1 of them
			body = body[1:]
			register += code&0x3f<<8 + int(body[0]) + 1
		}
	}
	return register == registers && len(body) == 0
}
