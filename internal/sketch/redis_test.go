package sketch

import (
	"strings"
	"testing"
)

const redisHeader = "HYLL\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80"

func TestDamagedRedisSketchesAreRefused(t *testing.T) {
	for _, text := range []string{
		"HYLL", redisHeader, redisHeader + "\x7f\xfe", redisHeader + "\x7f\xff\x00", redisHeader + "\x7f\xfe\x83", redisHeader + "\x7f",
		"HYLL\x00" + redisHeader[5:] + strings.Repeat("\xff", denseBytes), "HYLL\x02" + redisHeader[5:] + "\x7f\xff",
	} {
		if _, err := FromRedis([]byte(text)); err == nil {
			t.Errorf("%.30q was taken", text)
		}
	}
}

func FuzzFromRedis(f *testing.F) {
	f.Add([]byte(redisHeader + "\x7f\xff"))
	f.Add([]byte(redisHeader + "\x05\x8b\x7f\xf5"))
	f.Add([]byte{sparse, 1, 2})
	f.Add([]byte{exact, 1, 2, 3, 4})
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := FromRedis(text)
		if err != nil {
			if s = text; !s.Valid() {
				return
			}
		}
		var union Union
		union.Add(s)
		s.Add(Hash(text), nil)
		if count, _ := union.Count(); count < 0 || !s.Tidy().Valid() {
			t.Errorf("%x counts %d, and tidies to %x", s, count, s.Tidy())
		}
	})
}
