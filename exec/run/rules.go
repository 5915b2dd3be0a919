package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// ruled is the checkout's settings with the rules of some config files.
type ruled struct {
	checkout *Settings
	files    map[string][]byte
	settings *Settings
}

// Current returns the settings in force: the checkout's, with the rules of the tip that was last followed.
func (src *Source) Current() *Settings {
	src.mu.Lock()
	defer src.mu.Unlock()
	return src.current.settings
}

// Use puts the settings that were read from the checkout in force, apart from their rules if a tip has been followed.
func (src *Source) Use(checkout *Settings) error {
	src.mu.Lock()
	defer src.mu.Unlock()
	next, err := src.withRules(checkout, src.current.files)
	if err == nil {
		src.current = next
	}
	return err
}

// Follow puts the rules of a commit in force.
func (src *Source) Follow(ctx context.Context, tip gitstore.OID) error {
	src.mu.Lock()
	defer src.mu.Unlock()
	next, err := src.at(ctx, tip)
	if err == nil {
		src.current = next
	}
	return err
}

// At returns the settings by which a result is judged that lands on a commit. Its rules come from that
// commit's config. Only a file that the commit lacks is taken from the checkout.
func (src *Source) At(ctx context.Context, tip gitstore.OID) (*Settings, error) {
	src.mu.Lock()
	defer src.mu.Unlock()
	next, err := src.at(ctx, tip)
	return next.settings, err
}

// Unchanged returns a failure, which is no bead's doing, if a commit has other rules than some settings.
func (src *Source) Unchanged(ctx context.Context, s *Settings, tip gitstore.OID) error {
	now, err := src.At(ctx, tip)
	if err != nil || s.Config.SameRules(now.Config) {
		return err
	}
	return ExternalFailure(refs.FaultRules,
		errors.New("the branch's rules changed meanwhile, so it is to be judged again"))
}

func (src *Source) at(ctx context.Context, tip gitstore.OID) (ruled, error) {
	files := map[string][]byte{}
	for _, name := range []string{config.RootFile, config.File} {
		content, err := src.readConfig(ctx, tip, name)
		if err != nil {
			return ruled{}, fmt.Errorf("cannot read %s in %s: %w", name, tip.Short(), err)
		} else if content != nil {
			files[name] = content
		}
	}
	if maps.EqualFunc(files, src.current.files, bytes.Equal) {
		return src.current, nil
	}
	next, err := src.withRules(src.current.checkout, files)
	if err != nil {
		cause := fmt.Errorf("nothing can land on %s, whose config is wrong: %w", tip.Short(), err)
		return next, ExternalFailure(refs.FaultBase, hint.With(cause, "%s, on the branch", hint.Of(err)))
	}
	return next, nil
}

// readConfig returns a file of a commit as a checkout would have it, or nil if the commit has no such file.
func (src *Source) readConfig(ctx context.Context, tip gitstore.OID, name string) ([]byte, error) {
	repo, inCheckout := src.project.Repo, src.current.checkout.files.Project[name]
	const maxLinks = 8
	for range maxLinks {
		entry, err := repo.Lookup(tip, name)
		if err != nil || entry.ID == "" {
			return nil, err
		}
		if known, ok := src.blobs[entry.ID]; ok {
			return known, nil
		}
		content, err := repo.ReadObject(entry.ID)
		if err == nil && entry.Mode == gitstore.ModeSymlink {
			name = path.Join(path.Dir(name), string(content))
			continue
		}
		if err == nil && !bytes.Equal(content, inCheckout) { // a filter such as git-crypt may come between them
			content, err = repo.ReadFiltered(ctx, tip, name)
		}
		if err == nil {
			src.blobs[entry.ID] = append([]byte{}, content...)
		}
		return src.blobs[entry.ID], err
	}
	return nil, errors.New("it is a chain of links without an end")
}

func (src *Source) withRules(checkout *Settings, files map[string][]byte) (ruled, error) {
	next, layers := ruled{checkout, files, checkout}, checkout.files
	layers.Project = maps.Clone(layers.Project)
	maps.Copy(layers.Project, files)
	if maps.EqualFunc(layers.Project, checkout.files.Project, bytes.Equal) {
		return next, nil
	}
	branch, err := layers.Parse()
	if err == nil {
		next.settings, err = src.derive(checkout.Config.WithRules(branch), checkout.Library, checkout.keyVariables)
	}
	return next, err
}
