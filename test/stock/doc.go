// Package stock holds the tests that a sale never oversells or leaks, whatever fails.
package stock
