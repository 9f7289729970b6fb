//go:build !unix

package cli

// inForeground is always true on Windows, whose console sends Ctrl-C to every process on it.
func inForeground() bool { return true }
