package gitstore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Person is a git identity.
type Person struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

// Commit is a commit object. Time is the author's, which rebases and cherry-picks keep.
type Commit struct {
	ID      OID
	Tree    OID
	Parents []OID
	Author  Person
	Time    time.Time
	Message string
}

// Subject is the first line of the message.
func (c Commit) Subject() string {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return subject
}

// ReadCommit returns a commit, or ErrMissing.
func (r *Repo) ReadCommit(id OID) (Commit, error) {
	data, err := r.ReadObject(id)
	return parseCommit(id, data), err
}

// WriteCommit stores an unsigned commit by the current user without running hooks. It is for
// records on refs/ddx/*; commits on branches are made by [Checkout.Commit].
func (r *Repo) WriteCommit(tree OID, message string, parents ...OID) (OID, error) {
	who, err := r.Identity()
	if err != nil {
		return "", err
	}
	return r.StoreCommit(Commit{Tree: tree, Parents: parents, Author: who, Time: time.Now(), Message: message})
}

// StoreCommit is [Repo.WriteCommit] with a given author and time, so that its ID is the same in every clone.
func (r *Repo) StoreCommit(c Commit) (OID, error) {
	var b strings.Builder
	fmt.Fprintf(&b, "tree %s\n", c.Tree)
	for _, parent := range c.Parents {
		fmt.Fprintf(&b, "parent %s\n", parent)
	}
	signature := fmt.Sprintf("%s <%s> %d %s", c.Author.Name, c.Author.Email, c.Time.Unix(), c.Time.Format("-0700"))
	message := strings.TrimRight(strings.ReplaceAll(c.Message, "\x00", ""), "\n")
	fmt.Fprintf(&b, "author %s\ncommitter %s\n\n%s\n", signature, signature, message)
	return r.WriteObject(KindCommit, []byte(b.String()))
}

// Commits returns the commits reachable from tip but not from hide, parents before children.
func (r *Repo) Commits(tip, hide OID) ([]Commit, error) {
	pending := map[OID]Commit{}
	if err := r.Walk(tip, hide, func(c Commit) { pending[c.ID] = c }); err != nil {
		return nil, err
	}
	ordered := make([]Commit, 0, len(pending))
	var add func(OID)
	add = func(id OID) {
		if c, ok := pending[id]; ok {
			delete(pending, id)
			for _, parent := range c.Parents {
				add(parent)
			}
			ordered = append(ordered, c)
		}
	}
	add(tip)
	return slices.Clip(ordered), nil
}

func parseCommit(id OID, data []byte) Commit {
	header, message, _ := strings.Cut(string(data), "\n\n")
	c := Commit{ID: id, Message: strings.TrimRight(message, "\n")}
	for line := range strings.SplitSeq(header, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			c.Tree = OID(value)
		case "parent":
			c.Parents = append(c.Parents, OID(value))
		case "author":
			c.Author, c.Time = parseSignature(value)
		}
	}
	return c
}

// parseSignature reads "Name <email> seconds zone".
func parseSignature(s string) (Person, time.Time) {
	name, rest, _ := strings.Cut(s, "<")
	email, rest, _ := strings.Cut(rest, ">")
	stamp, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	seconds, _ := strconv.ParseInt(stamp, 10, 64)
	return Person{strings.TrimSpace(name), email}, time.Unix(seconds, 0).UTC()
}
