// Package redis tests that reckon gives the same replies as a real Redis to
// seeded random commands. The tests carry the build tag external.
package redis
