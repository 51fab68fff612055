// Package regions tests two edges and their centre, as processes under load, while links fail and each is killed.
package regions
