package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/sandbox/relay"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

const bwrap = "bwrap"

// confinement is what every bubblewrap sandbox has. Without --cap-drop, root would keep its capabilities.
var confinement = []string{"--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session"}

// ownDevices goes after the root's mount.
var ownDevices = []string{"--dev", "/dev", "--proc", "/proc"}

// probeBubblewrap runs it, since only that shows whether this machine lets it work.
func probeBubblewrap(ctx context.Context) error {
	if _, err := exec.LookPath(bwrap); err != nil {
		return hint.With(errors.New("bubblewrap is not installed"), "install the package 'bubblewrap'")
	}
	args := slices.Concat(confinement, []string{"--ro-bind", "/", "/"}, ownDevices, proc.Shell(":"))
	cmd := exec.CommandContext(ctx, bwrap, args...)
	cmd.Env = []string{}
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	cause := cmp.Or(clip.LastLine(string(out)), err.Error())
	return hint.With(fmt.Errorf("bubblewrap does not work here (%s)", cause), "%s", namespacesFix())
}

// namespacesFix says how to allow user namespaces on this system.
func namespacesFix() string {
	restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
	switch {
	case exists("/.dockerenv"), exists("/run/.containerenv"), os.Getenv("KUBERNETES_SERVICE_HOST") != "":
		return "allow the container user namespaces, as Docker does with '--security-opt seccomp=unconfined " +
			"--security-opt apparmor=unconfined --security-opt systempaths=unconfined'"
	case strings.TrimSpace(string(restricted)) == "1":
		return "copy bwrap-userns-restrict from the package 'apparmor-profiles' to /etc/apparmor.d/, " +
			"and load it with 'apparmor_parser -r'"
	}
	return "allow unprivileged user namespaces: see the sysctl user.max_user_namespaces"
}

// underBubblewrap returns the command that runs c among the session's mounts.
func (s *Session) underBubblewrap(c proc.Command) proc.Command {
	args := slices.Concat([]string{bwrap, "--json-status-fd", strconv.Itoa(relay.StatusFD)}, confinement)
	if !s.sandbox.project.Config.Sandbox.Network.Restricted {
		args = append(args, "--share-net")
	}
	for i, m := range s.mounts {
		if m.kind == empty {
			args = append(args, string(m.kind), m.to)
		} else {
			args = append(args, string(m.kind), m.from, m.to)
		}
		if i == 0 {
			args = append(args, ownDevices...)
		}
	}
	dir := rebase(c.Dir, s.use.Worktree, s.sandbox.view.checkout)
	c.Argv = slices.Concat(args, []string{"--chdir", dir, "--"}, c.Argv)
	path := os.Getenv("PATH") + ":" + filepath.Dir(relay.Program)
	c.Env = append([]string{"HOME=" + s.sandbox.home, "PATH=" + path}, c.Env...)
	return c
}
