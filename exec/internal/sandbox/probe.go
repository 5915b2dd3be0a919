package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

const bubblewrap = "bwrap"

// confinement is what every sandbox has. Without --cap-drop, root would keep its capabilities.
var confinement = []string{"--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session"}

// ownDevices goes after the root's mount.
var ownDevices = []string{"--dev", "/dev", "--proc", "/proc"}

// Probe returns why the sandbox cannot run here, or nil. It finds out by running one.
func Probe(ctx context.Context) error {
	if runtime.GOOS != "linux" {
		return hint.With(errors.New("it needs Linux"), "run git-ddx in a Linux container or virtual machine")
	}
	if _, err := exec.LookPath(bubblewrap); err != nil {
		return hint.With(errors.New("bubblewrap is not installed"), "install the package 'bubblewrap'")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, bubblewrap, slices.Concat(confinement, []string{"--ro-bind", "/", "/"}, ownDevices, []string{"/bin/sh", "-c", ":"})...)
	cmd.Env = []string{}
	if out, err := cmd.CombinedOutput(); err != nil {
		return hint.With(fmt.Errorf("bubblewrap does not work here: %s", cmp.Or(clip.LastLine(string(out)), err.Error())),
			"allow it user namespaces, which containers and Ubuntu's AppArmor rules often deny")
	}
	return nil
}
