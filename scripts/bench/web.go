package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"
)

// web times the board's pages with 10,000 closed beads, each with an attempt of today, and 1,000 open ones.
// It does so before and after gc has archived the attempts. It needs Linux.
func (b bench) web() error {
	dir, err := b.worked("web", time.Now().Year())
	if err != nil {
		return err
	}
	if _, err := b.Sh(dir, `sed -i 's|${AGENT_FIRST}|seq -f "A line of a long file, of which this is %06g" 110000 >long.txt; |' .ddx/config.yaml
		git ddx bead create 'A diff of 5 MB' --id big; git ddx try big`); err != nil {
		return err
	}
	if err := b.pages(dir, "10,000 attempts"); err != nil {
		return err
	}
	if _, err := b.Sh(dir, `git ddx gc; git gc -q`); err != nil {
		return err
	}
	return errors.Join(b.pages(dir, "archived"), os.RemoveAll(dir))
}

// tab is a browser on the board.
type tab struct{ origin, token string }

// get reads a page. With a version, it asks for news as the page's script does.
func (t *tab) get(path, version string) (string, time.Duration, error) {
	request, err := http.NewRequest(http.MethodGet, t.origin+path, nil)
	if err != nil {
		return "", 0, err
	}
	request.Header.Set("If-None-Match", version)
	request.Header.Set("Authorization", "Bearer "+t.token)
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", 0, err
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s: %s", path, response.Status)
	}
	return string(body), time.Since(start), errors.Join(err, response.Body.Close())
}

func (b bench) pages(dir, state string) error {
	if err := b.settle(dir); err != nil {
		return err
	}
	status, err := b.race(dir, 3, always("git-ddx", "status"))
	if err != nil {
		return err
	}
	board := b.Command(dir, "git-ddx", "web", "--no-open")
	stdout, err := board.StdoutPipe()
	if err != nil {
		return err
	}
	if err := board.Start(); err != nil {
		return err
	}
	defer func() { _, _ = board.Process.Signal(os.Interrupt), board.Wait() }()
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return fmt.Errorf("the board printed no address: %w", err)
	}
	origin, token, _ := strings.Cut(strings.TrimSpace(address), "/?token=")
	t := &tab{origin, token}
	_, cold, err := t.get("/", "")
	if err != nil {
		return err
	}
	used, err := processorTime(board.Process.Pid)
	if err != nil {
		return err
	}
	story, _, err := t.get("/beads/big", "")
	if err != nil {
		return err
	}
	row("The board, "+state+": the first overview", timing{wall: cold, cpu: used}.String(),
		"`git ddx status`, "+status[0].String(), "200 ms", cold < 200*ms)
	for _, page := range []struct{ name, path string }{
		{"overview", "/"},
		{"beads by state", "/board"},
		{"search", "/board?q=part+77"},
		{"graph", "/graph"},
		{"a bead", "/beads/app-5000"},
		{"attempts", "/attempts?page=50"},
		{"a 5 MB diff", regexp.MustCompile(`/beads/big/attempts/[^"]+`).FindString(story) + "?page=20"},
		{"charts", "/charts"},
	} {
		times := make([]time.Duration, 12)
		for i := range times {
			if _, times[i], err = t.get(page.path, ""); err != nil {
				return err
			}
		}
		first, later := times[0], median(times[1:])
		row("The board, "+state+": "+page.name, show(later), "the first time, "+show(first), "200 ms", later < 200*ms)
	}
	share, err := t.idle(board.Process.Pid)
	row("The board, "+state+": an idle tab", fmt.Sprintf("%.1f%% of a core", 100*share), "", "1%", share < 0.01)
	return err
}

// idle keeps the overview open for a minute, and returns the share of a core that the board used.
func (t *tab) idle(pid int) (float64, error) {
	before, err := processorTime(pid)
	if err != nil {
		return 0, err
	}
	version, start := "", time.Now()
	for ; time.Since(start) < time.Minute; time.Sleep(800 * ms) {
		page, _, err := t.get("/", version)
		if err != nil {
			return 0, err
		}
		if match := regexp.MustCompile(`data-version="&#34;(\w+)`).FindStringSubmatch(page); match != nil {
			version = `"` + match[1] + `"`
		}
	}
	after, err := processorTime(pid)
	return (after - before).Seconds() / time.Since(start).Seconds(), err
}

// processorTime is what a process and its finished children have used.
func processorTime(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	var user, system, childUser, childSystem time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:17], " "), &user, &system, &childUser, &childSystem)
	return (user + system + childUser + childSystem) * 10 * ms, err
}
