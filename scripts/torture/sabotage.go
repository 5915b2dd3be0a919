package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// buildWithoutPin builds git-ddx from this checkout with the pinning of snapshots cut out. The cut
// is made in an overlay, so the product has no switch for it.
func buildWithoutPin(dir string) (string, error) {
	original, err := filepath.Abs("refs/attempts.go")
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	source := string(content)
	for from, to := range map[string]string{`return ref, l.repo.SwapRef(ref, "", commit)`: "return ref, nil", `if landedPin != "" {`: "if false {"} {
		if !strings.Contains(source, from) {
			return "", fmt.Errorf("%s no longer has the line %s", original, from)
		}
		source = strings.Replace(source, from, to, 1)
	}
	cut, overlay, binary := filepath.Join(dir, "attempts.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "git-ddx")
	mapping, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: cut}})
	if err := errors.Join(err, os.WriteFile(cut, []byte(source), 0o666), os.WriteFile(overlay, mapping, 0o666)); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-trimpath", "-overlay", overlay, "-o", binary, "./cmd/git-ddx")
	build.Stderr = os.Stderr
	return binary, build.Run()
}
