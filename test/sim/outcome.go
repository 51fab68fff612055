package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// An Outcome is the part of a result that the op's code promises.
type Outcome struct {
	Refused op.Reason
	Unknown bool
	Value   int64
	// Prior is set for the writes whose reply may be the number before them.
	Prior int64
	// Hit is Changed for a write, and Found for a read.
	Hit       bool
	HasMember bool
	State     op.HoldState
	Entries   map[string]int64
	// Lines is a listing whose order matters, as text.
	Lines []string
}

// Equal reports whether two outcomes are the same.
func (o Outcome) Equal(other Outcome) bool {
	return o.Refused == other.Refused && o.Unknown == other.Unknown && o.Value == other.Value && o.Prior == other.Prior &&
		o.Hit == other.Hit && o.HasMember == other.HasMember && o.State == other.State &&
		maps.Equal(o.Entries, other.Entries) && slices.Equal(o.Lines, other.Lines)
}

// DiffOutcomes describes the first op whose outcome is not the wanted one, and is empty if there is none.
func DiffOutcomes(ops []op.Op, got, want []Outcome) string {
	for i := range ops {
		if !got[i].Equal(want[i]) {
			return fmt.Sprintf("op %d, %s,\ngave %+v,\nwant %+v", i, asked(ops[i:i+1]), got[i], want[i])
		}
	}
	return ""
}

func outcomeOf(o *op.Op) Outcome {
	if o.Err != nil {
		return Outcome{Refused: o.Err.Reason, Unknown: o.Err.OutcomeUnknown}
	}
	switch o.Code {
	case op.Sweep, op.Prune, op.Adopt, op.Merge:
		return Outcome{} // what they change depends on how things happen to be stored
	case op.Set, op.Delete, op.AddWithin:
		return Outcome{Value: o.Value, Prior: o.Prior, Hit: o.Changed}
	case op.Registers:
		var read Key
		if o.Listing != nil {
			read = read.withSketch(o.Listing.Bytes)
		}
		return Outcome{Value: read.Value}
	case op.Top:
		return Outcome{Lines: rankLines(o, o.Entries())}
	}
	outcome := Outcome{Value: o.Value, Hit: o.Found, HasMember: o.HasMember, State: o.State}
	if o.Code.IsWrite() {
		outcome.Hit = o.Changed
	}
	if o.Listing == nil {
		return outcome
	}
	outcome.Entries = make(map[string]int64, len(o.Entries()))
	for _, entry := range o.Entries() {
		outcome.Entries[string(entry.Name)] = entry.Value
	}
	for _, point := range o.Listing.Points {
		outcome.Lines = append(outcome.Lines, pointLine(point.Start, point.Value))
	}
	for _, record := range o.Listing.Holds {
		outcome.Lines = append(outcome.Lines, holdLine(record))
	}
	return outcome
}

// rankLines leaves out the names that tie for the last place of a full list
// over days: any of the keys with that total may have it.
func rankLines(o *op.Op, ranks []op.Entry) (lines []string) {
	for _, rank := range ranks {
		if o.From != 0 && len(ranks) == int(o.Amount) && rank.Value == ranks[len(ranks)-1].Value {
			rank.Name = nil
		}
		lines = append(lines, fmt.Sprintf("%s=%d", rank.Name, rank.Value))
	}
	return lines
}

func pointLine(start time.Time, value int64) string {
	return fmt.Sprintf("%s=%d", start.Format("Jan02T15Z07"), value)
}

func holdLine(record op.HoldRecord) string {
	line := fmt.Sprintf("%s %s until %d:", record.ID, record.State, record.ExpiresAt.UnixMilli())
	for _, c := range record.Changes {
		line += fmt.Sprintf(" %s %q %q %+d", c.Kind, c.Key, c.Field, c.Delta)
	}
	return line
}
