package gitstore

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// settings is one reading of git's configuration. Each part is read when it is first needed.
type settings struct {
	config   func() (gitConfig, error)
	identity func() (Person, error)
	hooksDir string
	// checksum is that of the config files just before they were read, or 0 if it was not taken.
	checksum uint64
}

// gitConfig is what 'git config --list' prints.
type gitConfig struct {
	values map[string]string
	// entries are in the order in which git read them.
	entries []configEntry
	// files are those that it read or would include, sorted.
	files []string
	// followsBranch is set if a file is included only while some branch is checked out.
	followsBranch bool
}

// newSettings ignores the end of ctx: a claim must be released even after an interrupt.
func newSettings(ctx context.Context, dir string) *settings {
	ctx = context.WithoutCancel(ctx)
	return &settings{
		config:   sync.OnceValues(func() (gitConfig, error) { return readConfig(ctx, dir) }),
		identity: sync.OnceValues(func() (Person, error) { return readIdentity(ctx, dir) }),
	}
}

func readConfig(ctx context.Context, dir string) (gitConfig, error) {
	out, err := call{dir: dir, args: []string{"config", "--list", "--show-scope", "--show-origin", "-z"}}.run(ctx)
	config := gitConfig{values: map[string]string{}}
	for entry := range slices.Chunk(splitNUL(out), 3) {
		if len(entry) < 3 {
			break
		}
		key, value, valued := strings.Cut(entry[2], "\n")
		config.entries = append(config.entries, configEntry{scope: entry[0], key: key, value: value, bare: !valued})
		config.values[key] = value
		file, inFile := strings.CutPrefix(entry[1], "file:")
		if inFile {
			config.files = append(config.files, file)
		}
		if key == "include.path" || strings.HasPrefix(key, "includeif.") {
			config.files = append(config.files, includedPath(file, value))
			config.followsBranch = config.followsBranch || strings.HasPrefix(key, "includeif.onbranch:")
		}
	}
	slices.Sort(config.files)
	config.files = slices.Compact(config.files)
	return config, err
}

func includedPath(from, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return absolute(filepath.Dir(from), path)
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func readIdentity(ctx context.Context, dir string) (Person, error) {
	out, err := call{dir: dir, args: []string{"var", "GIT_AUTHOR_IDENT"}}.run(ctx)
	if err != nil {
		return Person{}, noIdentity()
	}
	who, _ := parseSignature(out)
	return who, nil
}

func (r *Repo) config() (map[string]string, error) {
	config, err := r.settings.Load().config()
	return config.values, err
}

// Setting returns a git configuration value as it was at [Open] or the last [Repo.Reload], or "".
// The section and the last part of key must be in lower case.
func (r *Repo) Setting(key string) (string, error) {
	values, err := r.config()
	return values[key], err
}

// Identity returns the person that git would name as the author of a commit.
func (r *Repo) Identity() (Person, error) { return r.settings.Load().identity() }

// HooksDir is where git looks for this working tree's hooks; it follows core.hooksPath.
func (r *Repo) HooksDir() string { return r.settings.Load().hooksDir }

// Reload reads git's configuration and identity again, and releases the packs and cached objects
// that the store has gathered. A long-running caller should call it before each round of work. It
// is safe for concurrent use, and starts no process while no config file changes. After an error,
// the earlier settings stay in force.
func (r *Repo) Reload(ctx context.Context) error {
	r.reloading.Lock()
	defer r.reloading.Unlock()
	changed, err := r.reloadSettings(ctx)
	packs := r.packNames()
	stale := changed || !slices.Equal(packs, r.packs)
	r.packs = packs
	if store, ok := r.Store.(refresher); ok {
		err = errors.Join(err, store.refresh(stale))
	}
	return err
}

// refresher is a Store that holds on to what it has read.
type refresher interface {
	// refresh releases what is cheap to read again, and everything if the packs or the config are stale.
	refresh(stale bool) error
}

func (r *Repo) packNames() []string {
	entries, _ := os.ReadDir(filepath.Join(r.CommonDir, "objects", "pack"))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

func (r *Repo) reloadSettings(ctx context.Context) (changed bool, err error) {
	old := r.settings.Load()
	known, err := old.config()
	checksum := r.configChecksum(known.files)
	if err == nil && checksum == old.checksum && !known.followsBranch {
		return false, nil
	}
	next := newSettings(ctx, r.Root)
	config, err := next.config()
	if err != nil {
		return false, err
	}
	// If the list of files has changed, so will the checksum, and the next call reads them once more.
	next.checksum, next.hooksDir = checksum, old.hooksDir
	hooksPath, isSet := config.values["core.hookspath"]
	if before, wasSet := known.values["core.hookspath"]; hooksPath != before || isSet != wasSet {
		next.hooksDir, err = pathsAndHooks(ctx, r.Root)
		if err != nil {
			return false, err
		}
	}
	r.settings.Store(next)
	return true, nil
}

// configChecksum covers the given files, and those that git would read if they existed.
func (r *Repo) configChecksum(files []string) uint64 {
	home := os.Getenv("HOME")
	usual := []string{
		cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"),
		cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig")),
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "config"),
		filepath.Join(r.CommonDir, "config"),
		filepath.Join(r.GitDir, "config.worktree"),
	}
	sum := xxhash.New()
	for _, file := range slices.Concat(usual, files) {
		content, _ := os.ReadFile(absolute(r.Root, file))
		_, _ = sum.WriteString(file + "\x00" + string(content) + "\x00")
	}
	return sum.Sum64()
}
