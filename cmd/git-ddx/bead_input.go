package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// openInput opens a file that the user named; "-" is stdin.
func openInput(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(name)
}

func inputName(name string) string {
	if name == "-" {
		return "stdin"
	}
	return name
}

// readInputText returns the text in a file that the user named; "-" is stdin.
func readInputText(name string) (string, error) {
	file, err := openInput(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := bead.ReadText(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", inputName(name), err)
	}
	return strings.TrimRight(text, "\n"), nil
}

// longText is a field that is given as --NAME TEXT or --NAME-file FILE.
type longText struct {
	key        bead.Key
	name       string
	text, file string
}

// longTexts are the flags for a bead's free text.
type longTexts []*longText

func addLongTexts(flags *pflag.FlagSet) longTexts {
	var all longTexts
	add := func(key bead.Key, name, short, usage string) {
		t := &longText{key: key, name: name}
		flags.StringVarP(&t.text, name, short, "", usage)
		flags.StringVar(&t.file, name+"-file", "", "read --"+name+" from `file`, or - for stdin")
		all = append(all, t)
	}
	add(bead.KeyDescription, "description", "d", "what to do, and why")
	add(bead.KeyAcceptance, "acceptance", "", "how to tell that it is done")
	add(bead.KeyDesign, "design", "", "how to do it")
	add(bead.KeyNotes, "notes", "", "anything else")
	return all
}

// read returns the texts that were given, empty ones included. The text "-" also means stdin.
func (all longTexts) read(flags *pflag.FlagSet) (map[bead.Key]string, error) {
	texts := map[bead.Key]string{}
	usedStdin := false
	for _, t := range all {
		file := t.file
		switch inline := flags.Changed(t.name); {
		case inline && file != "":
			return nil, app.Usagef("give --%s or --%[1]s-file, not both", t.name)
		case t.text == "-":
			file = "-"
		case inline:
			texts[t.key] = t.text
		}
		if file == "" {
			continue
		}
		if file == "-" && usedStdin {
			return nil, app.Usagef("only one text can come from stdin")
		}
		usedStdin = usedStdin || file == "-"
		var err error
		if texts[t.key], err = readInputText(file); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// beadFlagAliases accepts the spellings that users of bd, br and DDx type.
func beadFlagAliases(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	switch name {
	case "label":
		name = "labels"
	case "body":
		name = "description"
	case "body-file":
		name = "description-file"
	case "acceptance-criteria":
		name = "acceptance"
	case "set-labels":
		name = "labels"
	}
	return pflag.NormalizedName(name)
}
