package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
)

// attachment is a file that is kept with a bead.
type attachment struct {
	Name, URL string
	Size      int
	IsImage   bool
}

// KiB is the size, rounded up.
func (a attachment) KiB() int { return (a.Size + 1023) / 1024 }

func (v *visit) attachments(id bead.ID) (shown []attachment) {
	list, err := v.site.project.Ledger.Attachments(id)
	if err != nil {
		v.Warn(err.Error())
	}
	for _, a := range list {
		address := v.site.beadURL(id) + "/attachments/" + url.PathEscape(a.Name)
		isImage := strings.HasPrefix(http.DetectContentType(a.Content), "image/")
		shown = append(shown, attachment{a.Name, address, a.Size, isImage})
	}
	return shown
}

// serveAttachment gives a file no type, so that a browser can never run it as one of the board's pages.
func (s *Server) serveAttachment(w http.ResponseWriter, r *http.Request) {
	var list []refs.Attachment
	site, err := s.siteOf(r)
	if err == nil {
		list, err = site.project.Ledger.Attachments(bead.ID(r.PathValue("bead")))
	}
	at := slices.IndexFunc(list, func(a refs.Attachment) bool { return a.Name == r.PathValue("name") })
	if err == nil && at < 0 {
		err = errNoPage
	}
	if err != nil {
		http.Error(w, err.Error(), statusFor(err))
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(list[at].Content) // the browser may have gone on to another page
}

func attach(ctx context.Context, a *action, id bead.ID) (success, error) {
	if len(a.files) == 0 {
		return success{}, app.Usagef("choose a file")
	}
	known, err := a.tracker.Project.Ledger.Attachments(id)
	if err != nil {
		return success{}, err
	}
	var add []refs.Attachment
	for _, file := range a.files {
		file.Filename = strings.ReplaceAll(file.Filename, "%22", `"`) // as a browser has written it
		content, err := readUpload(file)
		if err != nil {
			return success{}, fmt.Errorf("cannot read '%s': %w", file.Filename, err)
		}
		clashes := func(b refs.Attachment) bool { return b.Name == file.Filename && !bytes.Equal(b.Content, content) }
		if slices.ContainsFunc(add, clashes) {
			return success{}, fmt.Errorf("cannot attach two files called '%s'", file.Filename)
		}
		if slices.ContainsFunc(known, clashes) && !a.form.Has("confirmed") {
			return success{}, unconfirmed(fmt.Sprintf("Replace the attachment '%s'?", file.Filename))
		}
		add = append(add, refs.Attachment{Name: file.Filename, Content: content})
	}
	return success{text: "Attached " + ui.Count(len(add), "file")}, a.tracker.Attach(ctx, id, add, nil)
}

func readUpload(header *multipart.FileHeader) ([]byte, error) {
	file, err := header.Open()
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(file)
	return content, errors.Join(err, file.Close())
}

func detach(ctx context.Context, a *action, id bead.ID) (success, error) {
	name := a.form.Get("name")
	if !a.form.Has("confirmed") {
		return success{}, unconfirmed(fmt.Sprintf("Remove the attachment '%s'?", name))
	}
	return success{text: "Removed " + name}, a.tracker.Attach(ctx, id, nil, []string{name})
}
