// Package hint attaches a next step to an error.
package hint

import (
	"errors"
	"fmt"
)

type hinted struct {
	error
	next string
}

func (h hinted) Unwrap() error { return h.error }

// With returns err carrying a next step, or nil if err is nil. Commands in a hint are spelt
// "git ddx ..."; the terminal layer respells them as the program was invoked.
func With(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return hinted{err, fmt.Sprintf(format, args...)}
}

// Of returns the outermost next step attached to err, or "".
func Of(err error) string {
	var h hinted
	errors.As(err, &h)
	return h.next
}
