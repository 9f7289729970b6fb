package kube

import (
	"errors"
	"net/url"
	"strings"
)

const invalidAddress = "an invalid address"

// Redact cuts an address down to its scheme and host; the rest may be a secret.
func Redact(address string) string {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	// A slash or a question mark in a password ends the host early, and leaves part of the password in it.
	if err != nil || (parsed.User == nil && strings.Contains(address, "@")) {
		return invalidAddress
	}
	return parsed.Scheme + "://" + parsed.Host
}

// WithoutURL drops the URL that the HTTP client wraps around an error: it is noise, and may contain a secret.
func WithoutURL(err error) error {
	for {
		wrapped, isURL := errors.AsType[*url.Error](err)
		if !isURL {
			return err
		}
		err = wrapped.Err
	}
}
