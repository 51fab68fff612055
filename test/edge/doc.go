// Package edge tests real edges in front of a real centre, over a link that breaks.
package edge
