package gitstore

import (
	"context"
	"strings"
)

// housekeeping holds our defaults for git's settings. Landed snapshots and archived records are
// unreachable objects, which 'git gc --auto' leaves loose. At 6,700 of those it gives up, with a
// warning on each of the user's commits, so they are packed before that and stay packed.
var housekeeping = [][2]string{
	{"maintenance.loose-objects.enabled", "true"},
	{"maintenance.loose-objects.auto", "2000"},
	{"gc.cruftpacks", "true"},
}

// Maintain lets git do the housekeeping that it would have done after each of our commits.
func (r *Repo) Maintain(ctx context.Context) error {
	settings, err := r.config()
	if err != nil || settings["gc.auto"] == "0" {
		return err
	}
	if auto, err := r.git(ctx, "config", "--type=bool", "--default=true", "maintenance.auto"); err != nil || auto == "false" {
		return err
	}
	run := r.call("maintenance", "run", "--auto", "--quiet")
	for _, setting := range housekeeping {
		if _, chosen := settings[setting[0]]; !chosen {
			run.config = append(run.config, strings.Join(setting[:], "="))
		}
	}
	_, err = run.run(ctx)
	return err
}
