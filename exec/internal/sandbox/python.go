package sandbox

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
)

// EditableFiles are the patterns, in a Python installation, of the files that say where an editable install is.
var EditableFiles = []string{
	"lib/python*/*-packages/*.pth", "lib/python*/*-packages/*.egg-link", "lib/python*/*-packages/__editable__*.py",
}

// VirtualEnvs names the Python virtual environments in a checkout: those at its top, and the active one.
func VirtualEnvs(checkout string) (names []string) {
	files, _ := fs.Glob(os.DirFS(checkout), "*/pyvenv.cfg")
	for _, file := range files {
		names = append(names, filepath.Dir(file))
	}
	active, err := filepath.Rel(checkout, folder(os.Getenv("VIRTUAL_ENV")))
	if err == nil && active != "." && filepath.IsLocal(active) && !slices.Contains(names, active) {
		names = append(names, active)
	}
	return names
}

// Editable is a folder of the checkout that Python imports from, and the file that makes it do so.
type Editable struct{ File, Dir string }

// EditableInstalls lists what the Python on PATH imports from a checkout.
func EditableInstalls(checkout string) (found []Editable) {
	prefixes := []string{os.Getenv("VIRTUAL_ENV"), filepath.Join(os.Getenv("HOME"), ".local")}
	if python, err := exec.LookPath("python3"); err == nil {
		prefix := filepath.Dir(filepath.Dir(python))
		behindShim, _ := filepath.Glob(filepath.Join(prefix, "versions", "*"))
		prefixes = append(append(prefixes, prefix), behindShim...)
	}
	inCheckout := regexp.MustCompile(`(?m)(?:^|['"])(` + regexp.QuoteMeta(checkout) + `(?:/[^'"\r\n]*)?)(?:['"\r]|$)`)
	for _, prefix := range slices.DeleteFunc(prefixes, func(prefix string) bool { return prefix == "" }) {
		for _, pattern := range EditableFiles {
			files, _ := fs.Glob(os.DirFS(prefix), pattern)
			for _, file := range files {
				content, _ := os.ReadFile(filepath.Join(prefix, file))
				for _, match := range inCheckout.FindAllSubmatch(content, -1) {
					dir := string(match[1])
					if filepath.Ext(file) == ".py" { // a finder names the package itself
						dir = filepath.Dir(dir)
					}
					found = append(found, Editable{filepath.Join(prefix, file), dir})
				}
			}
		}
	}
	return found
}

// editableDirs returns what PYTHONPATH needs, so that an installation outside the checkout imports from a worktree.
func editableDirs(checkout string) (dirs []string) {
	for _, install := range EditableInstalls(checkout) {
		if !within(checkout, install.File) && within(checkout, install.Dir) && !slices.Contains(dirs, install.Dir) {
			dirs = append(dirs, install.Dir)
		}
	}
	return dirs
}
