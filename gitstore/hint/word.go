package hint

import "strings"

// Word quotes text, if it needs it, for a command that the user will paste into a shell.
func Word[T ~string](text T) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./+:@=,"
	if text != "" && strings.Trim(string(text), plain) == "" {
		return string(text)
	}
	return "'" + strings.ReplaceAll(string(text), "'", `'\''`) + "'"
}
