//go:build external && all

package sql_test

import "github.com/reckon/reckon/test/harness"

var slowProducts = []*product{{name: "MySQL", start: harness.StartMySQL}}
