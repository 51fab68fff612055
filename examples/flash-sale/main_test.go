package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestPrintedBooksBalance(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	row := map[string]int{}
	for _, match := range regexp.MustCompile(`(?m)^ *(.*?) +(-?\d+)$`).FindAllStringSubmatch(out.String(), -1) {
		row[match[1]], _ = strconv.Atoi(match[2])
	}
	unpaid := row["cancelled"] + row["abandoned"] + row["too late"]
	for claim, holds := range map[string]bool{
		"the stock adds up":          row["available"] >= 0 && row["available"]+row["sold"] == openingStock,
		"no hold is left open":       row["held"] == 0,
		"what was paid for was sold": row["paid"] == row["sold"] && row["buyers wronged"] == 0,
		"every order has an outcome": row["paid"]+unpaid+row["one per buyer"]+row["sold out"] == buyers*tabs,
		"things went wrong":          unpaid > 0 && row["calls retried"] > 0 && row["one per buyer"]+row["sold out"] > 0,
	} {
		if !holds {
			t.Errorf("it is not so that %s:\n%s", claim, &out)
		}
	}
}
