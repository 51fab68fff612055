// Package soak runs random requests against real processes under random faults,
// and checks the five promises of docs/guarantees.md all the while.
//
// A deployment is a centre, which is one node or a cluster, with an edge, a Dial
// client and a mirror. It works in shifts. Each opens new keys, sends traffic
// through every door while faults come and go, and ends with an audit of the healed
// deployment. Two models judge the replies: a tally bounds a count that many write
// at once, and a script holds one writer's every reply to that of a sim.Model.
package soak
