package worker

import (
	"bytes"
	"context"
	"io"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
)

// BaseReport says whether a branch passes without any change.
type BaseReport struct {
	Branch string       `json:"branch"`
	Commit gitstore.OID `json:"commit"`
	// Checks counts those that the project has.
	Checks int  `json:"checks"`
	Passed bool `json:"passed"`
	// Sandbox says which one they ran in, and what that does not stop.
	Sandbox string `json:"sandbox"`
	// Detail says what failed, and Err is the same with a hint.
	Detail string `json:"detail"`
	Err    error  `json:"-"`
}

// CheckBase tests the base as it is committed, under the settings in the checkout.
func CheckBase(ctx context.Context, w *Worker, output io.Writer) (BaseReport, error) {
	commit, err := w.Base.Local()
	if err != nil {
		return BaseReport{}, err
	}
	if err := w.Start(ctx); err != nil {
		return BaseReport{}, err
	}
	defer w.Stop()
	s := w.Settings.Current()
	masked := &maskedLines{to: output, mask: s.Masker.Mask}
	err = w.TestBase(ctx, commit, masked)
	masked.flush()
	report := BaseReport{Branch: w.Base.Branch, Commit: commit, Checks: len(s.Config.Checks), Passed: err == nil}
	kind, _ := sandbox.Choose(s.Config.Sandbox) // Start has refused settings for which there is none
	report.Sandbox = kind.Describe(s.Config.Sandbox.Network)
	if f := run.FailureIn(err); f != nil {
		report.Detail, report.Err = f.Error(), f.Cause
		return report, nil
	}
	return report, err
}

// maskedLines passes output on a line at a time, so that no secret is split between two writes.
type maskedLines struct {
	to      io.Writer
	mask    func(string) string
	pending []byte
}

// maxLine is the most that is held back while no line ends.
const maxLine = 1 << 20

func (m *maskedLines) Write(p []byte) (int, error) {
	m.pending = append(m.pending, p...)
	if end := bytes.LastIndexByte(m.pending, '\n') + 1; end > 0 {
		rest := bytes.Clone(m.pending[end:])
		m.pending = m.pending[:end]
		m.flush()
		m.pending = rest
	} else if len(m.pending) > maxLine {
		m.flush()
	}
	return len(p), nil
}

func (m *maskedLines) flush() {
	_, _ = io.WriteString(m.to, m.mask(string(m.pending))) // a closed terminal must not fail the check
	m.pending = nil
}
