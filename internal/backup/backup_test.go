package backup

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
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

func FuzzRead(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		if Verify(bytes.NewReader(file)) == nil && !bytes.Contains(file, []byte(magic+version)) {
			t.Errorf("%q was taken", file)
		}
	})
}
