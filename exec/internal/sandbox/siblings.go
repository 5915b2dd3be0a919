package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// manifests are the files in which a project names folders that it is built with.
var manifests = []string{
	"**/go.mod", "**/go.work", "**/Cargo.toml", "**/package.json", "**/tsconfig.json", "**/pnpm-workspace.yaml", "**/pyproject.toml",
	"**/requirements*.txt", "**/Gemfile", "**/composer.json", "**/mix.exs", "**/pubspec.yaml", "**/settings.gradle*", "**/CMakeLists.txt",
	"Makefile", "GNUmakefile", "justfile",
}

// siblings lists what lies outside the checkout and is named as ../NAME by the project's manifests, its
// 'setup', its checks or a shell script that those name. It reads the user's checkout, so no attempt can add to the list.
func siblings(ctx context.Context, p Project, home string) ([]string, error) {
	root := p.Repo.Root
	commands := p.Config.Script()
	found := outside(root, root, commands)
	for _, script := range regexp.MustCompile(`[\w./-]+\.sh\b`).FindAllString(commands, -1) {
		content, _ := os.ReadFile(filepath.Join(root, script))
		found = append(found, outside(root, root, string(content))...)
	}
	files, err := p.Repo.Tracked(ctx, manifests...)
	for _, file := range files {
		content, _ := os.ReadFile(filepath.Join(root, file)) // a sparse checkout lacks some
		found = append(found, outside(root, filepath.Join(root, filepath.Dir(file)), string(content))...)
	}
	slices.Sort(found)
	// A dot folder in the home folder is a program's settings, and no project.
	return slices.DeleteFunc(slices.Compact(found), func(path string) bool {
		return strings.HasPrefix(resolved(path), home+"/.")
	}), err
}

// outside returns where the relative paths in a text lead from dir, as far as their first name beyond root.
func outside(root, dir, text string) (paths []string) {
	if !strings.Contains(text, "../") {
		return nil
	}
	for _, written := range regexp.MustCompile(`(?:\.\./)+\w[\w.@+-]*`).FindAllString(text, -1) {
		if path := filepath.Join(dir, written); !within(root, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func resolved(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return target
}
