// Package manual tests the documentation: that its links lead somewhere, and that its examples print what they show.
package manual
