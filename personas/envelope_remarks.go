package personas

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/refs/life"
)

// AttachmentsVariable names the folder in which an agent finds a bead's attachments, and the whole of its long comments.
const AttachmentsVariable = "DDX_ATTACHMENTS"

// minComment is the room that a comment gets however many there are, in bytes.
const minComment = 1 << 10

// comment is one of a bead's, as a prompt has it.
type comment struct {
	author, text string
	// file has the whole text, if that is cut.
	file string
}

// comments returns those that are no answers, newest first. A long one keeps its start and its end.
func (e Envelope) comments() (list []comment, whole map[string][]byte) {
	whole = map[string][]byte{}
	limit := min(max(maxField/max(len(e.Bead.Comments), 1), minComment), maxNote)
	for i, fields := range slices.Backward(e.Bead.Comments) {
		c := comment{author: fields.Text(bead.KeyAuthor), text: fields.Text(bead.KeyText)}
		if slices.ContainsFunc(e.Answers, func(a life.Answer) bool { return a.Comment() == c.text }) {
			continue
		}
		if len(c.text) > limit {
			c.file = fmt.Sprintf("ddx-comment-%d.txt", i+1)
			whole[c.file], c.text = []byte(c.text), clip.Text(c.text, limit)
		}
		list = append(list, c)
	}
	return list, whole
}

// Files returns what belongs in the folder that [AttachmentsVariable] names, by name.
func (e Envelope) Files() map[string][]byte {
	_, files := e.comments()
	for _, a := range e.Attachments {
		files[a.Name] = a.Content
	}
	return files
}

// describeRemarks adds what people have said and attached since the bead was written.
func (e Envelope) describeRemarks(p *prompt) {
	var answers, lines, attached []string
	for _, a := range e.Answers {
		a.Text = cmp.Or(a.Text, "(No answer: the bead was let go on as it is. Assume the likeliest reading, say so, and do not ask this again.)")
		answers = append(answers, a.Comment())
	}
	p.section("Questions that were asked, and a person's answers, which count as part of the bead", strings.Join(answers, "\n\n"), maxFindings)
	p.section("What a person answered on the beads that this one builds on, which overrules any older text", e.earlierAnswers(), maxField)
	comments, _ := e.comments()
	for _, c := range comments {
		line := fmt.Sprintf("- %s: %s", c.author, strings.ReplaceAll(c.text, "\n", "\n  "))
		if c.file != "" {
			line += fmt.Sprintf("\n  (The whole comment is in $%s/%s.)", AttachmentsVariable, c.file)
		}
		lines = append(lines, line)
	}
	p.section("Comments, newest first", strings.Join(lines, "\n"), 4*maxField)
	for _, a := range e.Attachments {
		attached = append(attached, fmt.Sprintf("%s (%d bytes)", a.Name, a.Size))
	}
	p.list("Attachments", "A person has attached these files. Look at them: they are in the folder $"+AttachmentsVariable+".", attached)
	p.section("A person blocked it for this reason, and has since let it go on", e.Bead.Text(bead.KeyLastBlockReason), maxNote)
	if e.Revert != "" {
		p.section("An earlier change for this bead landed, and was reverted", "The same change will not land again without a person. The revert says:\n\n"+
			fence("text", truncate(e.Revert, maxNote)), maxField)
	}
}

// earlierAnswers quotes the answers on the beads in Upstream. An answer is a person's comment that begins with its question.
func (e Envelope) earlierAnswers() string {
	var answers []string
	for _, b := range e.Upstream {
		for _, c := range b.Comments {
			if text := c.Text(bead.KeyText); strings.HasPrefix(text, "> ") && !strings.HasSuffix(c.Text(bead.KeyAuthor), "'s agent") {
				answers = append(answers, fmt.Sprintf("On %s:\n\n%s", b.ID, clip.Text(text, maxNote)))
			}
		}
	}
	return strings.Join(answers, "\n\n")
}
