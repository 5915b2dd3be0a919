package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// PlanText returns the beads of a Markdown plan. They are checked, and not yet created.
func (t Template) PlanText(ctx context.Context, file queue.PlanFile) (queue.Plan, error) {
	return t.plan(ctx, queue.PlanRequest{File: file})
}

// PlanPath is [Template.PlanText] for a file, or for a folder that holds tasks.md or a task to each file.
func (t Template) PlanPath(ctx context.Context, path string) (queue.Plan, error) {
	if isFolder(path) && isFile(filepath.Join(path, "tasks.md")) {
		path = filepath.Join(path, "tasks.md")
	}
	if !isFolder(path) {
		file, err := t.project.ReadDocument(path)
		if err != nil {
			return queue.Plan{}, err
		}
		return t.PlanText(ctx, file)
	}
	folders := []string{path}
	if tasks := filepath.Join(path, "tasks"); isFolder(tasks) { // Backlog.md's own folder
		folders = []string{tasks, filepath.Join(path, "completed")}
	}
	files := []queue.PlanFile{}
	for i, folder := range folders {
		entries, err := os.ReadDir(folder)
		if err != nil && (i == 0 || !errors.Is(err, fs.ErrNotExist)) {
			return queue.Plan{}, err
		}
		for _, entry := range entries {
			name := filepath.Join(folder, entry.Name())
			if !strings.EqualFold(filepath.Ext(name), ".md") || strings.HasPrefix(entry.Name(), ".") || !isFile(name) {
				continue
			}
			file, err := t.project.ReadDocument(name)
			if err != nil {
				return queue.Plan{}, fmt.Errorf("%s: %w", entry.Name(), err)
			}
			files = append(files, file)
		}
	}
	return t.plan(ctx, queue.PlanRequest{Folder: files})
}

func (t Template) plan(ctx context.Context, request queue.PlanRequest) (queue.Plan, error) {
	request.Prefix, request.Defaults = t.idPrefix, t.draft
	if request.Document == nil {
		request.Document = t.project.sourceText
	}
	plan, err := t.view.ReadPlan(request)
	if err != nil {
		return plan, err
	}
	if warning := lackOfCriteria(plan.Drafts); warning != "" {
		plan.Warnings = append(plan.Warnings, warning)
	}
	return plan, t.project.Queue.CheckCreate(ctx, plan.Drafts...)
}

func lackOfCriteria(drafts []bead.Draft) string {
	var titles []string
	for _, d := range drafts {
		if d.Type != bead.Epic && strings.TrimSpace(d.Acceptance) == "" {
			titles = append(titles, d.Title)
		}
	}
	return withoutCriteria(titles)
}

// withoutCriteria is the warning about the beads with some titles, or "" if there are none.
func withoutCriteria(titles []string) string {
	switch len(titles) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("'%.60s' has no acceptance criteria, so a review has only its title and description to go by", titles[0])
	}
	return fmt.Sprintf("%d beads have no acceptance criteria, so a review has only their titles and descriptions to go by; the first is '%.60s'", len(titles), titles[0])
}

// ReadDocument reads a text file that the user named. Within the repository, its name is its path from the top.
func (p *Project) ReadDocument(path string) (queue.PlanFile, error) {
	text, err := readText(os.Open(path))
	name, inside := pathWithin(p.Repo.Root, path)
	if !inside {
		name = filepath.Base(path)
	}
	return queue.PlanFile{Name: name, Path: path, Text: text}, err
}

// pathWithin returns a file's slash-separated path from a folder, and whether the folder holds it.
func pathWithin(root, path string) (string, bool) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", false
	}
	realRoot, rootErr := filepath.EvalSymlinks(root)
	realPath, realErr := filepath.EvalSymlinks(absolute)
	relative, err := filepath.Rel(realRoot, realPath)
	return filepath.ToSlash(relative), errors.Join(rootErr, realErr, err) == nil && filepath.IsLocal(relative)
}

// sourceText reads a document that a plan names. An agent may have written the plan, so the name cannot lead out of the repository.
func (p *Project) sourceText(name string) (string, error) {
	if !isFile(filepath.Join(p.Repo.Root, name)) {
		return "", errors.New("the repository has no such file")
	}
	return readText(os.OpenInRoot(p.Repo.Root, name))
}

func readText(file io.ReadCloser, err error) (string, error) {
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		return "", pathErr.Err // callers name the file
	} else if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return bead.ReadText(file)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
