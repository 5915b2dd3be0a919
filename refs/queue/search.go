package queue

import (
	"slices"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// searchTexts keeps each bead's text in lower case, so that a later search reads only the files that have changed.
type searchTexts struct {
	mu   sync.Mutex
	byID map[bead.ID]searchText
}

type searchText struct {
	revision bead.Revision
	text     string
}

// Search returns the items whose ID, text, labels or comments contain every word, in any letter case.
func (v *View) Search(items []*Item, words []string) ([]*Item, error) {
	var found []*Item
	for _, item := range items {
		text, err := v.searchTexts.of(item.Head, v.Load)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) }) {
			found = append(found, item)
		}
	}
	return found, nil
}

func (s *searchTexts) of(head *bead.Head, load func(bead.ID) (*bead.Bead, error)) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.byID[head.ID]; known.revision == head.Revision() && known.revision != (bead.Revision{}) {
		return known.text, nil
	}
	b, err := load(head.ID)
	if err != nil {
		return "", err
	}
	texts := append([]string{string(b.ID), b.Title}, b.Labels...)
	for _, key := range []bead.Key{
		bead.KeyDescription, bead.KeyAcceptance, bead.KeyDesign, bead.KeyNotes, bead.KeyCloseReason, bead.KeyBlockReason,
	} {
		texts = append(texts, b.Text(key))
	}
	for _, comment := range b.Comments {
		texts = append(texts, comment.Text(bead.KeyText))
	}
	if s.byID == nil {
		s.byID = map[bead.ID]searchText{}
	}
	s.byID[head.ID] = searchText{head.Revision(), strings.ToLower(strings.Join(texts, "\n"))}
	return s.byID[head.ID].text, nil
}
