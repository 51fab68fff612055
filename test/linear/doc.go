// Package linear holds the tests that concurrent histories on strong keys are linearizable.
package linear
