//go:build external && !all

package formats

var slowProducts []product
