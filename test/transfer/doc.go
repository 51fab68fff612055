// Package transfer tests import, export and backup through the command, on real servers.
package transfer
