package plugin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/personas"
)

// Kind is the sort of place that a plugin comes from.
type Kind string

// The kinds of Source.
const (
	BuiltIn Kind = "built-in"
	Git     Kind = "git"
	Folder  Kind = "folder"
)

// Source is where a plugin comes from.
type Source struct {
	Kind Kind `json:"kind"`
	// Location is a git URL, or a path that is absolute or starts at the top of the working tree.
	Location string `json:"source,omitempty"`
	// Ref is the branch, tag or commit that was asked for, or "" for the default branch.
	Ref string `json:"ref,omitempty"`
}

const (
	helixName = "helix"
	helixURL  = "https://github.com/DocumentDrivenDX/helix"
)

// hostPart matches as much of a URL, or of git's "host:path" form, as may hold a user's '@'.
var hostPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[^/]*://[^/]*|[^/:]+:)`) })

// ParseSource reads a name, a git URL with an optional @ref, or a folder, as typed in the current
// directory. A name wins over a folder that is called the same.
func ParseSource(root, typed string) (Source, error) {
	name, ref, _ := strings.Cut(typed, "@")
	switch host := hostPart().FindString(typed); {
	case typed == personas.DefaultPlugin:
		return Source{Kind: BuiltIn}, nil
	case name == helixName:
		return Source{Git, helixURL, ref}, nil
	case isDir(typed) && isDir(filepath.Join(typed, "objects")) && isDir(filepath.Join(typed, "refs")): // a bare repository
		return local(root, Source{Git, typed, ""})
	case isDir(typed):
		return local(root, Source{Folder, typed, ""})
	case host != "":
		if at := refMark(typed[len(host):]); at >= 0 {
			return Source{Git, typed[:len(host)+at], typed[len(host)+at+1:]}, nil
		}
		return Source{Git, typed, ""}, nil
	}
	if at := refMark(typed); at > 0 && isDir(typed[:at]) {
		return local(root, Source{Git, typed[:at], typed[at+1:]})
	}
	return Source{}, hint.With(
		fmt.Errorf("'%s' is not a known plugin, a git URL or a folder%s", typed, config.Suggest(typed, []string{helixName})),
		"give a git URL such as https://host/owner/repo@v1.0, or a folder such as ./my-plugin")
}

// refMark returns the index of the '@' that begins a ref, or -1. One after a slash is part of a name.
func refMark(location string) int {
	if at := strings.LastIndex(location, "@"); at > 0 && location[at-1] != '/' {
		return at
	}
	return -1
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// local makes a relative path start at root, so that it means the same in any folder of any clone.
func local(root string, s Source) (Source, error) {
	if filepath.IsAbs(s.Location) {
		return s, nil
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err == nil {
		s.Location, err = filepath.Rel(root, filepath.Join(here, s.Location))
	}
	if !strings.HasPrefix(s.Location, ".") {
		s.Location = "./" + s.Location
	}
	return s, err
}

// public returns the source without the password or token that its URL may hold.
func (s Source) public() Source {
	if u, err := url.Parse(s.Location); err == nil && u.User != nil && strings.HasPrefix(u.Scheme, "http") {
		u.User = nil
		s.Location = u.String()
	}
	return s
}

// Origin spells the source for people, without any password.
func (s Source) Origin() string {
	switch {
	case s.Kind == BuiltIn:
		return string(BuiltIn)
	case s.Ref != "":
		return s.public().Location + "@" + s.Ref
	}
	return s.public().Location
}

// read fetches the plugin and returns all that installing it would write.
func (s Source) read(ctx context.Context, repo *gitstore.Repo) (*contents, error) {
	scratch, err := os.MkdirTemp("", "git-ddx-plugin-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	dir, name := scratch, strings.TrimSuffix(path.Base(strings.ReplaceAll(s.Location, ":", "/")), ".git")
	var commit gitstore.OID
	var ignored []string
	switch s.Kind {
	case BuiltIn:
		name, err = personas.DefaultPlugin, os.CopyFS(dir, personas.BuiltIn())
	case Git:
		commit, err = repo.Export(ctx, s.Location, s.Ref, dir)
		err = hint.With(err, "check the address, the ref and your access with 'git ls-remote %s'", s.public().Location)
	case Folder:
		dir = s.Location
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(repo.Root, dir)
		}
		if !isDir(dir) {
			return nil, hint.With(errors.New("there is no such folder"), "run 'git ddx install' with the plugin's URL or present folder")
		}
		name = filepath.Base(dir)
		ignored, commit, err = gitstore.Survey(ctx, dir)
	default:
		err = fmt.Errorf("%s names an unknown kind of source, '%s'", LockFile, s.Kind)
	}
	if err != nil {
		return nil, err
	}
	c, err := readContents(dir, name, ignored)
	if err != nil {
		return nil, err
	}
	c.Source, c.Commit = s.public(), commit
	return c, nil
}
