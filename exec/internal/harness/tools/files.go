package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/clip"
)

const maxFile = 16 << 20

// maxLine is how much of one line is shown.
func (b *Box) maxLine() int { return b.limit / 8 }

// maxListing leaves room within the limit for one more line and for a note on how to see the rest.
func (b *Box) maxListing() int { return b.limit - max(b.maxLine(), maxMatch) - 300 }

// local returns a path relative to the worktree. It only gives a better message: os.Root does the confining.
func (b *Box) local(path string) (string, error) {
	name := filepath.Clean(path)
	if filepath.IsAbs(name) {
		name, _ = filepath.Rel(cmp.Or(b.SeenAt, b.Dir), name)
	}
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("'%s' is outside the worktree; use a path relative to its top", path)
	}
	if slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git") {
		return "", fmt.Errorf("'%s' is git's own", path)
	}
	return name, nil
}

// text reads a text file. It looks first, since opening a pipe would never return.
func (b *Box) text(name string) (string, error) {
	info, err := b.root.Stat(name)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("'%s' is not a regular file", name)
	case info.Size() > maxFile:
		return "", fmt.Errorf("'%s' is larger than the limit of %d MiB", name, maxFile>>20)
	}
	content, err := b.root.ReadFile(name)
	if slices.Contains(content, 0) {
		return "", fmt.Errorf("'%s' is binary, or not in UTF-8", name)
	}
	return string(content), err
}

func (b *Box) read(_ context.Context, args arguments) (string, error) {
	name, err := b.local(args.Path)
	if err != nil {
		return "", err
	}
	if info, err := b.root.Stat(name); err == nil && info.IsDir() {
		return b.list(name)
	}
	text, err := b.text(name)
	if err != nil {
		return "", err
	}
	all := slices.Collect(strings.Lines(text))
	first := max(args.Offset, 1)
	if first > len(all) {
		return fmt.Sprintf("(the file has %d lines)", len(all)), nil
	}
	var out strings.Builder
	for i, line := range all[first-1:] {
		if out.Len() > b.maxListing() || (args.Limit > 0 && i == args.Limit) {
			fmt.Fprintf(&out, "(the file has %d lines; go on with offset %d)", len(all), first+i)
			break
		}
		fmt.Fprintf(&out, "%d\t%s\n", first+i, clip.Text(strings.TrimRight(line, "\r\n"), b.maxLine()))
	}
	return out.String(), nil
}

func (b *Box) list(name string) (string, error) {
	entries, err := fs.ReadDir(b.root.FS(), name)
	names := []string{fmt.Sprintf("(a folder of %d entries)", len(entries))}
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name()+"/")
		} else {
			names = append(names, entry.Name())
		}
	}
	return strings.Join(names, "\n"), err
}

func (b *Box) write(_ context.Context, args arguments) (string, error) {
	name, err := b.local(args.Path)
	if err != nil {
		return "", err
	}
	if info, err := b.root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("'%s' is not a regular file", name)
	}
	if err := b.root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return "", err
	}
	return "wrote " + name, b.root.WriteFile(name, []byte(args.Content), 0o666)
}

func (b *Box) edit(_ context.Context, args arguments) (string, error) {
	name, err := b.local(args.Path)
	if err != nil {
		return "", err
	}
	text, err := b.text(name)
	if err != nil {
		return "", err
	}
	from, to := args.OldText, args.NewText
	// The model is not shown carriage returns, so a file that has them keeps them.
	if crlf := strings.Count(text, "\r\n"); crlf > 0 && (crlf == strings.Count(text, "\n") || !strings.Contains(text, from)) {
		windows := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		from, to = windows.Replace(from), windows.Replace(to)
	}
	count := strings.Count(text, from)
	switch {
	case from == "":
		return "", errors.New("'old_text' is empty; use 'write' to replace a whole file")
	case count == 0:
		return "", fmt.Errorf("'old_text' is not in %s; read the file and copy the text exactly, with its indentation", name)
	case count > 1 && !args.ReplaceAll:
		return "", fmt.Errorf("'old_text' occurs %d times in %s; include more lines around it, or set 'replace_all'", count, name)
	}
	return fmt.Sprintf("replaced %d in %s", count, name), b.root.WriteFile(name, []byte(strings.ReplaceAll(text, from, to)), 0o666)
}
