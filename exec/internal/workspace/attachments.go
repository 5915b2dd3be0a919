package workspace

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/personas"
)

// attach writes a request's attachments into its temporary folder, and tells the agent where they are.
func attach(req *harness.Request) error {
	dir := filepath.Join(req.TempDir, "attachments")
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777)); err != nil {
		return fmt.Errorf("cannot make the folder for attachments: %w", err)
	}
	req.Env = append(req.Env, personas.AttachmentsVariable+"="+dir)
	if len(req.Attachments) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(req.Attachments)) {
		file, content := filepath.Join(dir, name), req.Attachments[name]
		if err := os.WriteFile(file, content, 0o666); err != nil {
			return fmt.Errorf("cannot write the attachment '%s': %w", name, err)
		}
		if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(content)) {
			req.Images = append(req.Images, file)
		}
	}
	req.AttachmentsDir = dir
	req.Prompt += fmt.Sprintf("\n$%s is %s\n", personas.AttachmentsVariable, dir) // a reviewer may have no shell
	return nil
}
