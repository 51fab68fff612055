// Package crash holds the tests of what a node keeps: through power loss,
// kill -9, a failing or full disk, and data that outgrows memory; and of
// what it must not keep.
package crash
