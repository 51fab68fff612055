//go:build external && !all

package mirror

var products = []*product{mariaDB, postgres}
