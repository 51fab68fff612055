// Package contract holds what every front must do, in every mode and for every
// class. The cases are the transcripts in testdata, so a new one needs no Go:
//
//	add stock:7 -1 min=0 id=order-81 -> 41     a call, and its reply
//	add stock:7 -99 min=0 -> !out_of_bounds    a refusal, by its code
//	add "a\x00b" 1 -> *                        a Go string; any reply but a refusal
//	get k{513} -> !too_large                   k, 513 times
//	batch add a 1 | delete b -> 1 | false      one request
//	repeat 100 add a 1 ; expire a 1h -> *      calls in turn, again and again
//	together 50 add a 1 id=r# -> *             all at once; # is each one's number
//	eventually get a -> 0                      until the reply is this one
//	restart                                    stop, and start on the same data
//	rule stock: min=0                          restart with this rule added or replaced
//	classes strong                             first in a file: only for these classes
//
// Each file starts on an empty deployment whose keys all have one class.
//
// A new call is a row in operands and a case in each front, or a row in lacks.
// A new mode is a row in modes.
package contract
