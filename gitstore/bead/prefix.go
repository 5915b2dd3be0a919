package bead

import "strings"

// Prefix turns a project's name into an ID prefix.
func Prefix(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	prefix := strings.Join(words, "-")
	if prefix == "" {
		return "ddx"
	}
	return strings.TrimRight(prefix[:min(len(prefix), 16)], "-")
}

// UsualPrefix returns the longest prefix that more than half of the IDs share, or "" if there is none.
// bd's dotted children and generated steps do not count, since one family can outnumber all the rest.
func UsualPrefix(ids []ID) string {
	shared, total := map[string]int{}, 0
	for _, id := range ids {
		name := string(id)
		if strings.Contains(name[strings.LastIndex(name, "-")+1:], ".") || strings.Contains(name, "-wisp-") || strings.Contains(name, "-mol-") {
			continue
		}
		total++
		for i, r := range name {
			if r == '-' {
				shared[name[:i]]++
			}
		}
	}
	usual := ""
	for prefix, n := range shared {
		if 2*n > total && len(prefix) > len(usual) && NewID(prefix).ValidateNew() == nil {
			usual = prefix
		}
	}
	return usual
}
