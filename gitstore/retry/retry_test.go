package retry_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/git-ddx/git-ddx/gitstore/retry"
)

func TestDo(t *testing.T) {
	final := errors.New("final")
	for name, c := range map[string]struct {
		errs  []error
		want  error
		tries int
	}{
		"success":           {[]error{io.EOF, nil}, nil, 2},
		"a final error":     {[]error{io.EOF, final}, final, 2},
		"no tries are left": {[]error{io.EOF, io.EOF, io.EOF}, io.EOF, 3},
	} {
		t.Run(name, func(t *testing.T) {
			tries := 0
			err := retry.Policy{Tries: 3}.Do(t.Context(), retry.On(io.EOF), func() error {
				tries++
				return c.errs[tries-1]
			})
			assert.Equal(t, c.want, err)
			assert.Equal(t, c.tries, tries)
		})
	}
}

func TestDoEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(io.ErrClosedPipe)
	err := retry.Policy{First: time.Hour, Max: time.Hour}.Do(ctx, retry.On(io.EOF), func() error { return io.EOF })
	assert.Equal(t, io.ErrClosedPipe, err)
}

func TestDelay(t *testing.T) {
	p := retry.Policy{First: time.Second, Max: 5 * time.Second, Eager: true}
	for failures, longest := range map[int]time.Duration{1: 0, 2: time.Second, 3: 2 * time.Second, 5: p.Max, 500: p.Max} {
		assert.InDelta(t, longest*3/4, p.Delay(failures), float64(longest/4), "after %d failures", failures)
	}
}
