package backup

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func sample(t testing.TB) []byte {
	var file bytes.Buffer
	w := NewWriter(&file)
	for i := range 50 {
		if err := w.Add(Store+Part(i/40), fmt.Append(nil, "name", i), fmt.Append(nil, i*i)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func contents(file []byte) (text string, _ error) {
	err := Read(bytes.NewReader(file), func(part Part, name, value []byte) error {
		text += fmt.Sprintf("%d %s=%s\n", part, name, value)
		return nil
	})
	return text, err
}

func TestNoCutOrFlippedBitGoesUnnoticed(t *testing.T) {
	whole := sample(t)
	want, err := contents(whole)
	if err != nil || !bytes.HasSuffix([]byte(want), []byte("2 name49=2401\n")) {
		t.Fatalf("%v: %s", err, want)
	}
	for i := range whole {
		if Verify(bytes.NewReader(whole[:i])) == nil {
			t.Errorf("a cut at %d of %d was taken", i, len(whole))
		}
		for bit := range 8 {
			flipped := slices.Clone(whole)
			flipped[i] ^= 1 << bit
			if got, err := contents(flipped); err == nil && got != want {
				t.Errorf("bit %d of byte %d changed the contents", bit, i)
			}
		}
	}
	if Verify(bytes.NewReader(slices.Concat(whole, whole))) == nil {
		t.Error("two backups in one file were taken")
	}
}

// FuzzRead tries some bytes as a file, and as the entries of one whose frame
// is sound. What is taken must come through a writer unchanged.
func FuzzRead(f *testing.F) {
	f.Add(sample(f))
	f.Add([]byte("\x01\x01a\x01b\x02\x00\x02cd\x03\x00\x00"))
	frames, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowBytes))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, file := range [][]byte{text, frames.EncodeAll(text, []byte(magic+"1\n"))} {
			want, err := contents(file)
			if err != nil {
				continue
			}
			var again bytes.Buffer
			w := NewWriter(&again)
			if err := errors.Join(Read(bytes.NewReader(file), w.Add), w.Finish()); err != nil {
				t.Fatal(err)
			}
			if got, err := contents(again.Bytes()); got != want || err != nil {
				t.Errorf("%q came back as %q, %v", want, got, err)
			}
		}
	})
}
