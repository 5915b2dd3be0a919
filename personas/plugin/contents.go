package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A plugin is committed with the project, so what it may write is limited.
const (
	maxFiles = 20_000
	maxBytes = 100 << 20
)

// gitFiles would change what the project's git does with the plugin's files.
var gitFiles = []string{".git", ".gitignore", ".gitattributes", ".gitmodules"}

// file is the content of one regular file. Links are installed as copies of what they lead to, which
// work wherever the copy goes and in every clone.
type file struct {
	data       []byte
	executable bool
}

// contents is a plugin, read and ready to install.
type contents struct {
	Plugin
	files map[string]file // by their paths in the project
	notes []string
}

// folder reads a plugin's files, and nothing outside them.
type folder struct {
	dir     string // without links
	ignored map[string]bool
	contents
	entries int
	size    int64
}

var errDangling = errors.New("leads nowhere")

func readContents(dir, fallbackName string, ignored []string) (*contents, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir, ignored: map[string]bool{}, contents: contents{files: map[string]file{}}}
	for _, name := range ignored {
		f.ignored[name] = true
	}
	m, err := f.readManifest(fallbackName)
	if err != nil {
		return nil, err
	}
	f.Name, f.Version = m.Name, m.Version
	for i, to := range append([]mapping{m.Install.Root}, m.Install.Skills...) {
		if !inTrees(path.Clean(to.Target)) {
			return nil, fmt.Errorf("the target '%s' is outside %s", to.Target, treeNames)
		}
		source, err := f.resolve(path.Clean(to.Source))
		if errors.Is(err, errDangling) {
			err = fmt.Errorf("its manifest names '%s', which it does not have", to.Source)
		}
		if err != nil {
			return nil, err
		}
		if i > 0 && f.has(path.Join(source, skillFile)) && path.Base(to.Target) == "skills" { // one skill, not a folder of them
			to.Target = path.Join(to.Target, cmp.Or(strings.Trim(path.Base(to.Source), "."), m.Name))
		}
		if err := f.copy(source, path.Clean(to.Target), nil); err != nil {
			return nil, err
		}
	}
	return &f.contents, nil
}

func (f *folder) has(name string) bool {
	_, err := os.Lstat(filepath.Join(f.dir, name))
	return err == nil
}

// resolve follows the links in a path of the plugin's, and refuses one that leaves it.
func (f *folder) resolve(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("the path '%s' leaves the plugin", name)
	}
	full := filepath.Join(f.dir, name)
	end, err := filepath.EvalSymlinks(full)
	if err != nil {
		err = errDangling
		end, _ = os.Readlink(full)
		if !filepath.IsAbs(end) {
			end = filepath.Join(filepath.Dir(full), end)
		}
	}
	inside, _ := filepath.Rel(f.dir, end)
	if !filepath.IsLocal(inside) || slices.Contains(strings.Split(strings.ToLower(inside), "/"), ".git") {
		return "", fmt.Errorf("the link '%s' leaves the plugin", name)
	}
	return inside, err
}

// copy takes in a file or folder whose path holds no link. above lists the folders being copied.
func (f *folder) copy(source, target string, above []string) error {
	f.entries++
	if f.entries > maxFiles {
		return fmt.Errorf("it would write more than the limit of %d files and folders", maxFiles)
	}
	if !isDir(filepath.Join(f.dir, source)) {
		content, err := f.read(source)
		f.files[target] = content
		return err
	}
	entries, err := os.ReadDir(filepath.Join(f.dir, source))
	if err != nil {
		return err
	}
	above = append(above, source)
	for _, entry := range entries {
		name := path.Join(source, entry.Name())
		// Hidden files at the top serve the plugin's own developers: their beads, agents, CI and secrets.
		own := source == "." && strings.HasPrefix(name, ".") && name != path.Dir(claudeManifest)
		if own || f.ignored[name] || slices.Contains(gitFiles, strings.ToLower(entry.Name())) {
			continue
		}
		next := name
		if entry.Type()&fs.ModeSymlink != 0 {
			next, err = f.resolve(name)
			if errors.Is(err, errDangling) {
				f.note("left out the link '%s', which leads nowhere", name)
				continue
			} else if err != nil {
				return err
			}
		}
		if slices.Contains(above, next) {
			f.note("left out '%s', which leads back to a folder that holds it", name)
		} else if err := f.copy(next, path.Join(target, entry.Name()), above); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) note(format, name string) {
	if note := fmt.Sprintf(format, name); !slices.Contains(f.notes, note) {
		f.notes = append(f.notes, note)
	}
}

func (f *folder) read(name string) (file, error) {
	info, err := os.Stat(filepath.Join(f.dir, name))
	if err != nil {
		return file{}, err
	}
	if !info.Mode().IsRegular() {
		return file{}, fmt.Errorf("'%s' is not a regular file", name)
	}
	f.size += info.Size()
	if f.size > maxBytes {
		return file{}, fmt.Errorf("with '%s' it would write more than the limit of %d MiB", name, maxBytes>>20)
	}
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	return file{data, info.Mode()&0o100 != 0}, err
}

// decode parses a manifest, if the plugin has it.
func (f *folder) decode(name string, parse func([]byte) error) error {
	if !f.has(name) {
		return nil
	}
	found, err := f.resolve(name)
	var content file
	if err == nil {
		content, err = f.read(found)
	}
	if err == nil {
		err = parseText(content.data, parse)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func parseText(data []byte, parse func([]byte) error) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return err
	}
	return parse(text)
}
