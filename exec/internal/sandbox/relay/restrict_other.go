//go:build !linux

package relay

import "errors"

func restrict() error { return errors.New("only Linux has Landlock") }
