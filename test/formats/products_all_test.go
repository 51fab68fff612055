//go:build external && all

package formats

import "github.com/reckon/reckon/test/harness"

var slowProducts = []product{{"MySQL", "mysql.sql", harness.StartMySQL}}
