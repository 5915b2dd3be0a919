package tools

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/git-ddx/git-ddx/gitstore/clip"
)

const maxMatch = 300

func (b *Box) search(ctx context.Context, args arguments) (string, error) {
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return "", fmt.Errorf("%w; put a backslash before each of ()[]{}.*+? that is meant literally", err)
	}
	files, err := b.candidates(ctx, args)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, name := range files {
		if out.Len() > b.maxListing() || ctx.Err() != nil {
			break
		}
		if args.Pattern == "" {
			fmt.Fprintln(&out, name)
			continue
		}
		text, err := b.text(name)
		if err != nil {
			continue // binary, huge, deleted, or a link that leads outside
		}
		for i, line := range strings.Split(text, "\n") {
			line = strings.TrimSuffix(line, "\r")
			if out.Len() <= b.maxListing() && pattern.MatchString(line) {
				fmt.Fprintf(&out, "%s:%d:%s\n", name, i+1, clip.Text(line, maxMatch))
			}
		}
	}
	if out.Len() > b.maxListing() {
		out.WriteString("(there may be more; narrow the search)")
	}
	return cmp.Or(out.String(), "(nothing found)"), nil
}

func (b *Box) candidates(ctx context.Context, args arguments) ([]string, error) {
	start, err := b.local(args.Path)
	if err != nil {
		return nil, err
	}
	if !doublestar.ValidatePattern(args.Glob) {
		return nil, fmt.Errorf("'%s' is not a valid glob", args.Glob)
	}
	if info, err := b.root.Stat(start); err != nil || !info.IsDir() {
		return []string{start}, err
	}
	all, err := b.listFiles(ctx, start)
	var files []string
	for _, within := range all {
		name := path.Join(start, within)
		matches := func(text string) bool { return doublestar.MatchUnvalidated(args.Glob, text) }
		if args.Glob == "" || matches(name) || matches(within) || matches(path.Base(name)) {
			files = append(files, name)
		}
	}
	return files, err
}
