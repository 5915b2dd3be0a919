package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/tidwall/gjson"
)

// maxLogin is the size of the largest login that is kept.
const maxLogin = 1 << 20

// login names a file of the user's, its copy in the sandbox, and a third with what both last held.
type login struct{ real, copy, agreed string }

// sync passes on a refresh in either file. A logout passes only inwards: a CLI that loses a race to refresh
// blanks its own tokens, and must not take the winner's with it.
func (l login) sync() error {
	outside, inside, agreed := readLogin(l.real), readLogin(l.copy), readLogin(l.agreed)
	refreshedInside := !bytes.Equal(inside, agreed) && refreshes(agreed, inside)
	to, content := l.copy, outside
	switch {
	case len(outside) == 0 || !json.Valid(outside) && agreed != nil: // there is none, or it is being written
		return nil
	case refreshedInside && (bytes.Equal(outside, agreed) || blanks(agreed, outside)):
		to, content = l.real, inside
	case bytes.Equal(outside, agreed) && (bytes.Equal(inside, agreed) || inside != nil && !json.Valid(inside)):
		return nil
	}
	if err := replacePrivately(to, content); err != nil {
		return fmt.Errorf("cannot keep the refreshed login %s: %w", l.real, err)
	}
	return replacePrivately(l.agreed, content)
}

// replacePrivately replaces a file with one that only the user can ever have read.
func replacePrivately(name string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(name), ".login-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

// readLogin follows no link and waits on no pipe, since the agent may have put one there.
func readLogin(name string) []byte {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	content, _ := io.ReadAll(io.LimitReader(file, maxLogin))
	return content
}

// refreshes tells a refresh from a logout or a new account: it keeps every field, blanks no token, and adds no object.
func refreshes(before, after []byte) bool {
	old, next := gjson.ParseBytes(before), gjson.ParseBytes(after)
	if !json.Valid(after) || !old.IsObject() || !next.IsObject() || blanks(before, after) {
		return false
	}
	oldFields, nextFields := old.Map(), next.Map()
	for key, value := range oldFields {
		if value.Type != gjson.Null && !nextFields[key].Exists() {
			return false
		}
	}
	for key, value := range nextFields {
		if value.IsObject() && !oldFields[key].Exists() {
			return false
		}
	}
	return true
}

// blanks reports whether a login has emptied or lost a token, at any depth.
func blanks(before, after []byte) bool {
	tokenKey, next := regexp.MustCompile(`(?i)^(access|refresh)(_?token)?$`), gjson.ParseBytes(after).Map()
	for key, value := range gjson.ParseBytes(before).Map() {
		isToken := value.Str != "" && tokenKey.MatchString(key)
		if isToken && next[key].Str == "" || value.IsObject() && blanks([]byte(value.Raw), []byte(next[key].Raw)) {
			return true
		}
	}
	return false
}
