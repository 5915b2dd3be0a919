package attempt

import (
	"maps"
	"path"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/personas"
)

// maxGuidedFolders bounds the search for guides in a change that touches very many folders.
const maxGuidedFolders = 200

// Guides returns a commit's instructions to agents: those at its top, and those above the given files.
func Guides(repo *gitstore.Repo, commit gitstore.OID, files []string) (guides []personas.Guide, err error) {
	folders := map[string]bool{".": true, ".claude": true}
	for _, file := range files {
		for dir := path.Dir(file); !folders[dir] && len(folders) < maxGuidedFolders; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	seen := map[gitstore.OID]bool{"": true}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			file := path.Join(dir, name)
			entry, err := followLink(repo, commit, file)
			if err != nil {
				return nil, err
			}
			if seen[entry.ID] || entry.Mode == gitstore.ModeTree || entry.Mode == gitstore.ModeSubmodule {
				continue
			}
			text, err := repo.ReadObject(entry.ID)
			if err != nil {
				return nil, err
			}
			seen[entry.ID], guides = true, append(guides, personas.Guide{Path: file, Text: string(text)})
		}
	}
	return guides, nil
}

func followLink(repo *gitstore.Repo, commit gitstore.OID, file string) (gitstore.Entry, error) {
	entry, err := repo.Lookup(commit, file)
	if err != nil || entry.Mode != gitstore.ModeSymlink {
		return entry, err
	}
	target, err := repo.ReadObject(entry.ID)
	if err != nil {
		return entry, err
	}
	return repo.Lookup(commit, path.Join(path.Dir(file), string(target)))
}
