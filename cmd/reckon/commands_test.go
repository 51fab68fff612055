package main

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestSetExpireAndDelete(t *testing.T) {
	startServing(t, t.TempDir())
	expectRun(t, "set a -5 --ttl 1h", 0, "-5")
	expectRun(t, "expire a never", 0, "changed")
	expectRun(t, "expire a never", 0, "unchanged")
	expectRun(t, "expire a 0s", exitUsage, "at least")
	expectRun(t, "delete a", 0, "changed")
	expectRun(t, "delete a", 0, "unchanged")

	expectRun(t, "set h 1 --field x", 0, "1")
	expectRun(t, "set h 2 --field y", 0, "2")
	expectRun(t, "set h 2", exitRefused, "wrong_kind")
	expectRun(t, "delete h --field x", 0, "changed")
	expectRun(t, "get h", 0, "y\t2")
}

func TestViewsHistoryAndTop(t *testing.T) {
	startServing(t, t.TempDir(), "--config", writeConfig(t, "[[rule]]\nprefix = '/a&'\nrepeat_window = '1h'\nhistory = true\ntop = true"))
	daysAgo := func(n int) string { return time.Now().UTC().AddDate(0, 0, -n).Format(time.DateOnly) }
	first, second := daysAgo(5), daysAgo(3)
	expectRun(t, "view /a&1 --visitor u1 --at "+first+"T09:00:00Z", 0, "counted\t1")
	expectRun(t, "view /a&1 --visitor u2", 0, "counted\t2")
	expectRun(t, "view /a&1 --visitor u2", 0, "repeat\t2")
	expectRun(t, "view /a&1 --visitor=", exitUsage, "the visitor is empty")
	expectRun(t, "add /a&2 7 --at "+second+"T23:30:00Z", 0, "7")

	onFirst := " --from " + first + " --to " + first
	expectRun(t, "visitors /a&1", 0, "2")
	expectRun(t, "visitors /a&1"+onFirst, 0, "1")
	expectRun(t, "visitors /a&1 --from 2001-01-01", exitUsage, "the oldest day")

	expectRun(t, "history /a&1"+onFirst, 0, first+"T00:00:00Z\t1")
	expectRun(t, "history /a&2 --step hour --from "+second+" --to "+second, 0, `(\S+\t0\n){23}`+second+"T23:00:00Z\t7")
	expectRun(t, "history /a&1", exitUsage, "missing: from")
	expectRun(t, "history other"+onFirst, exitUsage, "history = true")

	expectRun(t, "top /a&", 0, "/a&2\t7\n/a&1\t2")
	expectRun(t, "top /a& --limit 1", 0, "/a&2\t7")
	expectRun(t, "top /a&"+onFirst, 0, "/a&1\t1")
	expectRun(t, "top other", exitUsage, "top = true")
}

func TestMembersAndSketches(t *testing.T) {
	startServing(t, t.TempDir())
	expectRun(t, "members add likes:1 -7", 0, "changed\t1")
	expectRun(t, "members add likes:1 -7", 0, "unchanged\t1")
	expectRun(t, "members add likes:1 add --json", 0, `\{"changed":true,"value":2\}`)
	expectRun(t, "get likes:1 --member -7", 0, "2\ttrue")
	expectRun(t, "members remove likes:1 -7", 0, "changed\t1")
	expectRun(t, "get likes:1 likes:2 --member add", 0, "likes:1\t1\ttrue\nlikes:2\t0\tfalse")

	expectRun(t, "sketch add seen u1", 0, "changed")
	expectRun(t, "sketch add seen u1", 0, "unchanged")
	expectRun(t, "get seen", 0, "1")
	expectRun(t, "sketch add likes:1 u1", exitRefused, "wrong_kind")
}

func TestHolds(t *testing.T) {
	startServing(t, t.TempDir())
	const changes = " 15m stock -1,min=0 bought 1,max=1,field=u1"
	expectRun(t, "set stock 9", 0, "9")
	expectRun(t, "hold o1"+changes, 0, "held\t8\t0")
	expectRun(t, "hold o2"+changes, exitRefused, `"u1" of "bought".*max of 1`)
	expectRun(t, "hold o3 1h stock -2", 0, "held\t6")
	expectRun(t, "holds", 0, `o1\theld\t\S+\tstock\t-1\tbought\t1,field=u1\no3\theld\t\S+\tstock\t-2`)

	expectRun(t, "confirm o1", 0, "confirmed")
	expectRun(t, "cancel o1", exitRefused, "confirmed")
	expectRun(t, "cancel o3", 0, "cancelled")
	expectRun(t, "get stock bought", 0, "stock\t8\nbought\tu1\t1")
	expectRun(t, "holds o1", 0, "o1\tconfirmed\t.*")
	expectRun(t, "holds o4", exitRefused, "unknown_hold")
	expectRun(t, "cancel o4", 0, "cancelled")
	expectRun(t, "holds o4", 0, "o4\tcancelled")

	expectRun(t, "hold o5 1h stock -1 bought", exitUsage, `"bought" has no delta`)
	for _, delta := range []string{"-1,000", "-1,min", "-1,min=0,min=1", "-1,key=a", "-1,mn=0"} {
		expectRun(t, "hold o5 1h stock "+delta, exitUsage, "may go on only with")
	}
}

func TestHoldsListsEveryPage(t *testing.T) {
	startServing(t, t.TempDir())
	var ops, listing strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&ops, `{"op":"hold","id":"h%d","ttl":"%dm","changes":[{"key":"a","delta":1}]}`+"\n", i, 60+i)
		fmt.Fprintf(&listing, `h%d\theld\t\S+\ta\t1`+"\n", i)
	}
	expectRun(t, "batch "+writeFile(t, "ops.jsonl", ops.String()), 0, "(held\t0\n)+held\t0")
	expectRun(t, "holds", 0, strings.TrimSpace(listing.String()))
}
