package count

import "math"

// Memos is what Cells may also be: able to keep the outcome of a costly read
// for as long as the cells that went into it are unchanged. A memo saves work,
// and never changes a result.
type Memos interface {
	// Recall returns the named memo, which must not be changed. If there is
	// none, it starts to note which cells the unit reads.
	Recall(name []byte) (memo []byte, ok bool)
	// Remember offers the memo that the last Recall lacked, and gives it away.
	// It must follow from its name and the cells read since, at any time before until.
	// Any ranges among those must be of listed families.
	Remember(memo []byte, until int64)
}

// forever is the end of a memo that does not depend on the time.
const forever = math.MaxInt64

// A memoSort is the first byte of a memo's name.
type memoSort byte

const (
	memoTop      memoSort = iota // limit, board
	memoUnion                    // subject, first date, last date
	memoEstimate                 // the same
	memoSketch                   // the name of its cell
)

func (s *Step) memos() Memos {
	if memos, ok := s.cells.(Memos); ok {
		return memos
	}
	return noMemos{}
}

type noMemos struct{}

func (noMemos) Recall([]byte) ([]byte, bool) { return nil, false }
func (noMemos) Remember([]byte, int64)       {}
