package main

import (
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// scriptBoard prints a page of the board whose address is in $WORK/address or, given fields, the answer to a form.
func scriptBoard(ts *testscript.TestScript, _ bool, args []string) {
	origin, token, _ := strings.Cut(strings.TrimSpace(ts.ReadFile(ts.Getenv("WORK")+"/address")), "/?token=")
	method, form := http.MethodGet, url.Values{}
	for _, field := range args[1:] {
		name, value, _ := strings.Cut(field, "=")
		method, form[name] = http.MethodPost, append(form[name], value)
	}
	request, err := http.NewRequest(method, origin+args[0], strings.NewReader(form.Encode()))
	ts.Check(err)
	request.Close = true
	request.Header = http.Header{
		"Origin": {origin}, "Authorization": {"Bearer " + token}, "Content-Type": {"application/x-www-form-urlencoded"},
	}
	response, err := new(http.Transport).RoundTrip(request)
	ts.Check(err)
	defer func() { ts.Check(response.Body.Close()) }()
	if _, err = io.Copy(ts.Stdout(), response.Body); err != nil || response.StatusCode != http.StatusOK {
		ts.Fatalf("%s: %s, %v", args[0], response.Status, err)
	}
}
