// Package terminaltest gives a test a real pseudo-terminal, on Linux, since drainguard asks questions on no other stream.
package terminaltest
