// Package format numbers the layouts of all that outlives a process or passes
// between two, and has the means to tell whole bytes from damaged ones.
// docs/formats.md gives the rule for changing a layout.
package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A Format is a layout, at the version that this reckon writes and reads.
type Format struct {
	// Name is how an error calls something of this format.
	Name    string
	Version int
}

// The formats.
var (
	Directory     = Format{"the data directory", 1}
	Backup        = Format{"the backup", 1}
	Export        = Format{"the export", 1}
	Batch         = Format{"the batch", 1}
	Cell          = Format{"the cell", 1}
	LiveHash      = Format{"the live hash", 1}
	MirrorTables  = Format{"the mirror's state in reckon_mirrors", 1}
	MirrorMessage = Format{"the message", 1}
)

var (
	// ErrNewer is something that a later reckon wrote.
	ErrNewer = errors.New("use a newer reckon")
	// ErrDamaged is something that no reckon wrote.
	ErrDamaged = errors.New("is damaged, or was not written by reckon")
)

// Check refuses any version but the format's own.
func (f Format) Check(found int) error {
	switch {
	case found > f.Version:
		return fmt.Errorf("%s has format version %d, and this reckon reads version %d: %w", f.Name, found, f.Version, ErrNewer)
	case found < f.Version:
		return f.Damaged()
	}
	return nil
}

// Damaged returns ErrDamaged, by the format's name.
func (f Format) Damaged() error { return fmt.Errorf("%s %w", f.Name, ErrDamaged) }

// SealBytes is the length of a seal: a version and a checksum. Every version
// keeps this layout, which is how a newer one is told from damage.
const SealBytes = 1 + crc32.Size

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum extends a CRC-32C, which starts as 0.
func Checksum(sum uint32, text []byte) uint32 { return crc32.Update(sum, castagnoli, text) }

// Seal appends a seal. It also covers the name under which body is kept, if any.
func (f Format) Seal(name, body []byte) []byte {
	body = append(body, byte(f.Version))
	return binary.LittleEndian.AppendUint32(body, Checksum(Checksum(0, name), body))
}

// Sealed is Seal on a copy.
func (f Format) Sealed(name, body []byte) []byte {
	return f.Seal(name, append(make([]byte, 0, len(body)+SealBytes), body...))
}

// Unseal checks a seal, and returns what comes before it.
func (f Format) Unseal(name, sealed []byte) (body []byte, _ error) {
	end := len(sealed) - SealBytes
	if end < 0 || binary.LittleEndian.Uint32(sealed[end+1:]) != Checksum(Checksum(0, name), sealed[:end+1]) {
		return nil, f.Damaged()
	}
	if err := f.Check(int(sealed[end])); err != nil || end == 0 {
		return nil, err
	}
	return sealed[:end:end], nil
}

// Unreadable reports whether an error is one that no retry will mend.
func Unreadable(err error) bool { return errors.Is(err, ErrNewer) || errors.Is(err, ErrDamaged) }
