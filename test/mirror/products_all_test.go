//go:build external && all

package mirror

import "github.com/reckon/reckon/test/harness"

var products = []*product{mariaDB, postgres, {name: "MySQL", start: harness.StartMySQL}}
