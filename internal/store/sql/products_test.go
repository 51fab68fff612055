//go:build external && !all

package sql_test

var slowProducts []*product
