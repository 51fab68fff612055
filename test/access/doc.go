// Package access tests, on the real program, what each kind of token may do by
// every route and command, TLS, reloading, and what is shipped.
package access
