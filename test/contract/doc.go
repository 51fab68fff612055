// Package contract holds what every front must do, in every mode and for every
// class. The cases are the transcripts in testdata, so a new one needs no Go:
//
//	add stock:7 -1 min=0 id=order-81 -> 41     a call, and its reply
//	add stock:7 -99 min=0 -> !out_of_bounds    a refusal, by its code
//	top a: -> !not_kept saying top = true      and by part of its text
//	add "a\x00b" 1 -> *                        a Go string; any reply but a refusal
//	view a visitor=u1 -> _ true                any word
//	get k{513} -> !too_large                   k, 513 times
//	visitors a from={today-1} -> 2 exact       a date; calendar_test.go has the others
//	batch add a 1 | delete b -> 1 | false      one request
//	hold o1 15m : add a -1 -> held 8           one request, with arguments of its own
//	repeat 100 add a 1 ; expire a 1h -> *      calls in turn, again and again
//	together 50 add a 1 id=r# -> *             all at once; # is each one's number
//	together 9 delete a -> 1x true or false    one of several replies, the first just once
//	eventually get a -> 0                      until the reply is this one
//	tally h 1 -> !wrong_kind or relayed ok     the second too, for a buffered key whose ledger is elsewhere
//
// Each file starts on an empty deployment whose keys all have one class. Before
// its first call it may say:
//
//	classes strong                             only for these classes
//	timezone Asia/Shanghai                     by default, one in which it is about noon
//	rule stock: min=0                          a rule, of that class unless it names one
//
// A file's directory says what it asks of a deployment, and each mode lists the
// directories that it can play. Those in testdata/running only make calls. Those
// in testdata/restart may also say:
//
//	restart                                    stop, and start on the same data
//	rule stock: min=0                          restart with this rule added or replaced
//
// and those in testdata/clock, where time otherwise stands still:
//
//	wait 15m                                   step the clock
//	restart 15m                                step it while stopped
//
// A new call is a row in operands and a case in each front, or a row in lacks.
// A new mode is a row in modes, or in relayModes if it stands before a centre.
package contract
