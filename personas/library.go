// Package personas holds the documents that shape an agent, and composes them into prompts.
package personas

import "github.com/git-ddx/git-ddx/gitstore/config"

// Persona is a document that shapes how an agent performs a role.
type Persona struct {
	Name  string
	Power config.Power // 0 if it asks for none
	Body  string
}

// Pattern is a piece of the project's know-how that belongs in some prompts.
type Pattern struct {
	Name string
	Body string
}
