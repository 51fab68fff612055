package mirror

import "testing"

func TestWhichRowsMayBeOverwritten(t *testing.T) {
	own := lineage{}.with(10).with(11).with(20)
	for name, c := range map[string]struct {
		total   total
		inRow   int64
		last    *record
		earlier *problem
		want    Reason
		// both is the total after KeepBoth.
		both int64
	}{
		"an empty row":                 {total: total{Value: 3}},
		"a count from before":          {total: total{Value: 3}, inRow: 5000, want: Unknown, both: 5003},
		"one that reckon has passed":   {total: total{Value: 9}, inRow: 5, want: Unknown, both: 14},
		"one that is equal by chance":  {total: total{Value: 5}, inRow: 5, want: Unknown, both: 10},
		"a negative one":               {total: total{Value: 9, Imported: 8}, inRow: -5, want: Unknown, both: -4},
		"one behind the import":        {total: total{Value: 1007, Imported: 1000}, inRow: 990},
		"one ahead of the import":      {total: total{Value: 1007, Imported: 1000}, inRow: 1002, want: Unknown, both: 1009},
		"an earlier reckon's":          {total: total{Value: 1}, inRow: 50, last: &record{9, 50}, want: Unknown, both: 51},
		"our own, decremented":         {total: total{Value: 1}, inRow: 50, last: &record{11, 50}},
		"our own, edited":              {total: total{Value: 60, Imported: 45}, inRow: 40, last: &record{20, 50}, want: Edited, both: 50},
		"written after the backup":     {total: total{Value: 100}, inRow: 150, last: &record{12, 150}, want: Restored, both: 150},
		"sent again after the backup":  {total: total{Value: 100}, inRow: 100, last: &record{12, 100}},
		"caught up with after restore": {total: total{Value: 150}, inRow: 150, last: &record{12, 150}, earlier: &problem{reason: Restored, inRow: 150, keepBoth: 50}, want: Restored, both: 200},
	} {
		var got Reason
		var both int64
		if p := judge(c.total, c.inRow, c.last, own, c.earlier); p != nil {
			got, both = p.reason, c.total.Value-c.total.Imported+p.keepBoth
		}
		if got != c.want || both != c.both {
			t.Errorf("%s: got %q and %d, want %q and %d", name, got, both, c.want, c.both)
		}
	}
}
