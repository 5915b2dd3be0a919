package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/clip"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// credentialPaths are where, in the home folder, programs usually keep keys and logins.
var credentialPaths = []string{
	".ssh", ".gnupg", ".netrc", ".git-credentials", ".aws", ".azure", ".kube", ".docker/config.json", ".npmrc",
	".pypirc",
	".cargo/credentials.toml", ".config/gh", ".config/glab-cli", ".config/gcloud",
	".claude", ".claude.json", ".codex", ".gemini", ".local/share/opencode",
}

// seatbelt returns the arguments of sandbox-exec that deny writes outside the writable mounts, and reads
// of credentials that no mount shows. Of the rules that match, the last counts.
func (v view) seatbelt(mounts []mount) []string {
	var parameters []string
	profile := []string{"(version 1)", "(allow default)", "(deny file-write*)"}
	rule := func(action, path string) { // a path is a parameter, so that none needs quoting
		if path != "" && path != "/" {
			name := fmt.Sprint("P", len(profile))
			parameters = append(parameters, "-D", name+"="+path)
			profile = append(profile, fmt.Sprintf("(%s (subpath (param %q)))", action, name))
		}
	}
	rule("allow file-write*", "/dev")
	rule("allow file-write*", "/private/var/folders") // Apple's tools write there whatever TMPDIR says
	rule("deny file-write*", v.home)
	rule("deny file-write*", v.checkout)
	for _, name := range credentialPaths {
		if v.home != "" {
			rule("deny file-read-data", resolved(filepath.Join(v.home, name)))
		}
	}
	for _, m := range mounts {
		if m.kind != empty {
			rule("allow file-read-data", resolved(m.from))
		}
		if m.kind == writable {
			rule("allow file-write*", resolved(m.from))
		}
	}
	return slices.Concat([]string{sandboxExec}, parameters, []string{"-p", strings.Join(profile, "\n")})
}

// probeSeatbelt has a profile show that it allows and denies what it should.
func probeSeatbelt(ctx context.Context) error {
	home, err := os.MkdirTemp("", "ddx-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	v := view{home: resolved(home)}
	tree := filepath.Join(v.home, "tree")
	if err := cmp.Or(os.Mkdir(tree, 0o700), os.WriteFile(filepath.Join(home, ".netrc"), nil, 0o600)); err != nil {
		return err
	}
	const trial = `echo >tree/file && ! (echo >file) 2>/dev/null && ! /bin/cat .netrc 2>/dev/null`
	argv := append(v.seatbelt([]mount{{writable, tree, tree}}), "/bin/sh", "-c", trial)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = home, []string{}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("sandbox-exec failed its test (%s)", cmp.Or(clip.LastLine(string(out)), err.Error()))
	}
	return nil
}
