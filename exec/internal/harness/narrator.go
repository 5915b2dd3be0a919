package harness

import (
	"bytes"
	"sync"
	"time"
)

const (
	narrateEvery = 250 * time.Millisecond
	// maxNarration is the longest line that is shown. A longer one is not cut, since half a secret cannot be masked.
	maxNarration = 1000
)

// narrator shows a command's latest line of output as its activity.
type narrator struct {
	mu   sync.Mutex
	line string
}

func (n *narrator) Write(p []byte) (int, error) {
	whole := bytes.TrimSpace(p[:bytes.LastIndexByte(p, '\n')+1])
	if line := whole[bytes.LastIndexAny(whole, "\r\n")+1:]; len(line) > 0 && len(line) <= maxNarration {
		n.mu.Lock()
		n.line = string(line)
		n.mu.Unlock()
	}
	return len(p), nil
}

// narrate tells progress, which may be nil, of each new line or cost, a few times a second at most, until stop returns.
func (n *narrator) narrate(progress func(string, Usage), usage func() Usage) (stop func()) {
	done, charged := make(chan struct{}), usage()
	if progress != nil {
		progress("", charged)
	}
	go func() {
		var told string
		for {
			select {
			case <-done:
				return
			case <-time.After(narrateEvery):
			}
			n.mu.Lock()
			line := n.line
			n.mu.Unlock()
			if used := usage(); (line != told || used != charged) && progress != nil {
				told, charged = line, used
				progress(line, used)
			}
		}
	}()
	return func() { done <- struct{}{} }
}
