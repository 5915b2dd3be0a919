package app

import (
	"errors"
	"fmt"
)

// UsageError is a request that makes no sense, whatever state the project is in.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

func (e UsageError) Unwrap() error { return e.Err }

// Usagef returns a [UsageError].
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// missingError is a text that a person has left out. The command line takes it by a flag, and other front ends do not.
type missingError struct{ byFlag, plain string }

func (e missingError) Error() string { return e.byFlag }

// WithoutFlags words an error for a front end that has no flags.
func WithoutFlags(err error) string {
	if missing, ok := errors.AsType[missingError](err); ok {
		return missing.plain
	}
	return err.Error()
}
