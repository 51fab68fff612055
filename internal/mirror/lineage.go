package mirror

import "slices"

// A lineage is the versions under which one history of counts has sent totals,
// as runs from a first to a last.
//
// The user's database deals out each version once, and reckon stores it with
// the counts before using it. So a reckon that is new or emptied has none of
// the versions that stand in the table, and one that is restored, by whatever
// means, lacks exactly those that were sent after its backup.
type lineage [][2]int64

// maxRuns bounds a message's size. A run ends only at a restore, or at a crash between dealing and storing.
const maxRuns = 256

func (l lineage) has(version int64) bool {
	return slices.ContainsFunc(l, func(run [2]int64) bool { return run[0] <= version && version <= run[1] })
}

// beganBefore reports whether the history was already being mirrored when a version was dealt.
func (l lineage) beganBefore(version int64) bool { return len(l) > 0 && l[0][0] < version }

func (l lineage) last() int64 {
	if len(l) == 0 {
		return 0
	}
	return l[len(l)-1][1]
}

// with returns a copy that ends with a later version.
func (l lineage) with(version int64) lineage {
	if l = slices.Clone(l); len(l) > 0 && l.last() == version-1 {
		l[len(l)-1][1] = version
		return l
	}
	return append(l[max(len(l)+1-maxRuns, 0):], [2]int64{version, version})
}
