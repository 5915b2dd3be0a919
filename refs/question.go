package refs

import (
	"errors"
	"slices"
	"strings"
)

// Answer is a question that an agent asked, and what a person replied.
type Answer struct {
	Question string `json:"question"`
	// Text is empty if the person let the bead go on without a reply.
	Text string `json:"text,omitempty"`
	By   string `json:"by,omitempty"`
}

// Comment is the answer as it is kept on its bead.
func (a Answer) Comment() string {
	return "> " + strings.ReplaceAll(a.Question, "\n", "\n> ") + "\n\n" + a.Text
}

// ErrAnswered reports a question that is no longer open.
var ErrAnswered = errors.New("the question is no longer open")

// AnswerQuestion lets the loop go on with a bead, with its counts and tier as they were. It gives
// ErrAnswered unless the question is the open one.
func AnswerQuestion(a Answer) Transition {
	return Transition{func(c *Claim) error {
		if c.Question != a.Question {
			return ErrAnswered
		}
		c.Question, c.Parked, c.Answers = "", "", append(slices.Clone(c.Answers), a)
		return nil
	}}
}

// waiveQuestion closes the open question, if there is one, without a reply.
func (p *Progress) waiveQuestion() {
	if p.Question != "" {
		p.Question, p.Answers = "", append(slices.Clone(p.Answers), Answer{Question: p.Question})
	}
}
