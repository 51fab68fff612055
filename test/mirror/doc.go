// Package mirror runs the reckon binary's mirrors against real databases and queues.
package mirror
