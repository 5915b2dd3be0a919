package gitstore

import (
	"cmp"
	"os"
)

// askpassWrapper gives the user's askpass program five seconds. A program that has the answer needs
// less, and one that asks a person would wait all night. Git has a process group of its own, so
// "kill 0" ends git, this and the program.
const askpassWrapper = `#!/bin/sh
(
	sleep 5 2>/dev/null &
	wait
	echo "could not read Password: $DDX_ASKPASS gave no answer in 5 seconds" >&2
	kill 0
) >/dev/null &
watchdog=$!
"$DDX_ASKPASS" "$@"
status=$?
kill $watchdog
exit $status
`

// unattended returns the variables that keep a fetch or a push from waiting for a person. The user's
// askpass program still runs, since that is how some CI systems hand over a token.
func (r *Repo) unattended() []string {
	env := []string{"SSH_ASKPASS_REQUIRE=" + cmp.Or(os.Getenv("SSH_ASKPASS_REQUIRE"), "never")}
	program, set := os.LookupEnv("GIT_ASKPASS")
	if !set {
		configured, _ := r.Setting("core.askpass")
		program = cmp.Or(configured, os.Getenv("SSH_ASKPASS"))
	}
	if program == "" {
		return env
	}
	wrapper := r.StatePath("cache", "askpass")
	if old, _ := os.ReadFile(wrapper); string(old) != askpassWrapper && ReplaceFile(wrapper, []byte(askpassWrapper)) != nil || os.Chmod(wrapper, 0o755) != nil {
		wrapper = ""
	}
	return append(env, "GIT_ASKPASS="+wrapper, "DDX_ASKPASS="+program)
}
