package attempt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// ReviewSchema is the JSON Schema of an answer.
const ReviewSchema = `{"type":"object","additionalProperties":false,"required":["verdict","summary","findings"],"properties":{` +
	`"verdict":{"type":"string","enum":["APPROVE","REQUEST_CHANGES","BLOCK"]},"summary":{"type":"string"},"question":{"type":"string"},` +
	`"old_tests":{"type":"string"},` +
	`"findings":{"type":"array","items":{"type":"object","additionalProperties":false,"required":["severity","summary","location"],` +
	`"properties":{"severity":{"type":"string"},"summary":{"type":"string"},"location":{"type":"string"},` +
	`"lesson":{"type":"string"}}}}}}`

// ParseReview reads a verdict that is the whole answer or is in a code fence, after any reasoning. An
// answer that could be read in two ways is an error: verdicts that differ, or an approval followed by
// more words, which may be a quotation that the reviewer goes on to reject.
func ParseReview(answer string) (refs.Review, error) {
	answer = harness.WithoutThinking(answer)
	if review, ok := decode(answer); ok {
		return review, nil
	}
	blocks, after := fenced(answer)
	var found []refs.Review
	endsWithVerdict := false
	for _, block := range blocks {
		review, ok := decode(block)
		endsWithVerdict = ok && after == ""
		if ok {
			found = append(found, review)
		}
	}
	if len(found) == 0 {
		return refs.Review{}, errors.New("the answer holds no verdict in the required JSON form")
	}
	last := found[len(found)-1]
	if slices.ContainsFunc(found, func(r refs.Review) bool { return r.Verdict != last.Verdict }) {
		return refs.Review{}, errors.New("the answer holds verdicts that differ")
	}
	if last.Verdict == refs.Approve && !endsWithVerdict {
		return refs.Review{}, errors.New("the answer goes on after its approval")
	}
	return last, nil
}

// fenced returns the contents of each code fence, and the text after the last.
func fenced(answer string) (blocks []string, after string) {
	var text strings.Builder
	inside := false
	for line := range strings.Lines(answer) {
		if !strings.HasPrefix(strings.TrimSpace(line), "```") {
			text.WriteString(line)
			continue
		}
		if inside {
			blocks = append(blocks, text.String())
		}
		inside = !inside
		text.Reset()
	}
	return blocks, strings.TrimSpace(text.String())
}

func decode(text string) (review refs.Review, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	if open, _ := decoder.Token(); !json.Valid([]byte(text)) || open != json.Delim('{') {
		return review, false
	}
	// Key by key, because Unmarshal would let a second "verdict" replace the first.
	fields := map[string]json.RawMessage{}
	for decoder.More() {
		token, _ := decoder.Token()
		key, _ := token.(string)
		var value json.RawMessage
		if decoder.Decode(&value) != nil || fields[key] != nil {
			return review, false
		}
		fields[key] = value
	}
	var findings []json.RawMessage
	if list := fields["findings"]; list != nil && json.Unmarshal(list, &findings) != nil {
		return review, false
	}
	review = refs.Review{Verdict: refs.Verdict(words(fields["verdict"])), Summary: words(fields["summary"]), Findings: []life.Finding{}}
	for _, finding := range findings {
		// A finding in some other shape is passed on whole: the next agent can read it.
		var parts map[string]json.RawMessage
		_ = json.Unmarshal(finding, &parts)
		review.Findings = append(review.Findings, life.Finding{
			Severity: words(parts["severity"]), Summary: cmp.Or(words(parts["summary"]), words(finding)), Location: words(parts["location"]),
			Lesson: optionalText(parts["lesson"]),
		})
	}
	if strings.EqualFold(strings.TrimSpace(words(fields["old_tests"])), refs.Outdated) {
		review.OldTests = refs.Outdated
	}
	if i := slices.IndexFunc(review.Findings, isHigh); i >= 0 && review.Verdict == refs.Approve {
		review.Verdict = refs.RequestChanges
		review.Summary = "the reviewer said APPROVE, but has a finding of high severity: " + review.Findings[i].Summary
	}
	review.Question = optionalText(fields["question"])
	if review.Question != "" && review.Verdict == "" {
		review.Verdict = refs.RequestChanges
	}
	return review, slices.Contains([]refs.Verdict{refs.Approve, refs.RequestChanges, refs.Block}, review.Verdict)
}

func isHigh(f life.Finding) bool {
	high := []string{"high", "critical", "blocker", "blocking", "severe"}
	return slices.Contains(high, strings.ToLower(strings.TrimSpace(f.Severity)))
}

// optionalText returns "" for the ways in which a model fills a key that it has no use for.
func optionalText(value json.RawMessage) string {
	text := strings.TrimSpace(words(value))
	if slices.Contains([]string{"", "none", "null", "n/a", "no", "false", "[]", "{}", "no question", "no questions"}, strings.Trim(strings.ToLower(text), ".-")) {
		return ""
	}
	return clip.Text(text, change.MaxQuestion)
}

// words returns a string's text, and any other value as JSON.
func words(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value)
	return compact.String()
}
