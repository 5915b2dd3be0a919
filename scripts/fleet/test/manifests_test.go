//go:build fleet

package test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tool returns a command from build/fleet, which sees no other program and none of the user's settings.
func tool(t *testing.T, home, name string, args ...string) *exec.Cmd {
	bin, err := filepath.Abs("../../../build/fleet/bin")
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(bin, name), args...)
	cmd.Dir, cmd.Env = home, []string{"PATH=" + bin, "HOME=" + home}
	return cmd
}

// try gives a command one of the fleet's files on stdin, with pairs of old and new text replaced.
func try(t *testing.T, cmd *exec.Cmd, file string, mistakes ...string) (string, error) {
	text, err := os.ReadFile(filepath.Join("..", file))
	require.NoError(t, err)
	cmd.Stdin = strings.NewReader(strings.NewReplacer(mistakes...).Replace(string(text)))
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestTheWorkflowPassesActionlint(t *testing.T) {
	out, err := try(t, tool(t, t.TempDir(), "actionlint", "-"), "workflow.yml")
	require.NoError(t, err, out)
	out, _ = try(t, tool(t, t.TempDir(), "actionlint", "-"), "workflow.yml", "matrix.worker", "matrix.wroker")
	assert.Contains(t, out, `"wroker" is not defined`)
}

func TestTheEntryScriptPassesShellcheck(t *testing.T) {
	out, err := try(t, tool(t, t.TempDir(), "shellcheck", "-"), "entry.sh")
	require.NoError(t, err, out)
}

func TestTheImageInstallsAVersionThatIsTested(t *testing.T) {
	image, err := os.ReadFile("../Containerfile")
	require.NoError(t, err)
	tested, err := os.ReadFile("../../agents/package.json")
	require.NoError(t, err)
	pin := regexp.MustCompile(`ARG AGENT=(.+)@([\d.]+)\n`).FindSubmatch(image)
	require.NotNil(t, pin)
	assert.Contains(t, string(tested), fmt.Sprintf("%q: %q", pin[1], pin[2]))
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	_, port, err := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return port
}

// serve runs a server until the test ends.
func serve(t *testing.T, cmd *exec.Cmd) {
	var log strings.Builder
	cmd.Stdout, cmd.Stderr = &log, &log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		if t.Failed() {
			t.Logf("%s:\n%s", cmd.Path, &log)
		}
	})
}

// startCluster starts a Kubernetes API server on loopback, with no node, and returns its kubectl.
func startCluster(t *testing.T) (kubectl func(args ...string) *exec.Cmd) {
	home, secret := t.TempDir(), rand.Text()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(home, "key"), pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(home, "tokens"), []byte(secret+",admin,1,system:masters\n"), 0o600))

	store, peer, port := "http://127.0.0.1:"+freePort(t), "http://127.0.0.1:"+freePort(t), freePort(t)
	serve(t, tool(t, home, "etcd", "--data-dir=etcd", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer, "--unsafe-no-fsync"))
	serve(t, tool(t, home, "kube-apiserver", "--etcd-servers="+store, "--cert-dir=certs", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--secure-port="+port, "--endpoint-reconciler-type=none", "--service-cluster-ip-range=192.0.2.0/24", "--token-auth-file=tokens",
		"--authorization-mode=RBAC", "--service-account-key-file=key", "--service-account-signing-key-file=key",
		"--service-account-issuer=https://127.0.0.1:"+port))
	kubectl = func(args ...string) *exec.Cmd {
		return tool(t, home, "kubectl", append([]string{"--server=https://127.0.0.1:" + port, "--certificate-authority=certs/apiserver.crt", "--token=" + secret}, args...)...)
	}
	require.Eventually(t, func() bool {
		return kubectl("get", "--raw=/readyz").Run() == nil &&
			kubectl("label", "--overwrite", "namespace", "default", "pod-security.kubernetes.io/warn=restricted").Run() == nil
	}, patience, time.Second)
	return kubectl
}

func TestAnAPIServerAcceptsTheJobUnderTheRestrictedProfile(t *testing.T) {
	kubectl := startCluster(t)
	create := func(mistakes ...string) (string, error) {
		return try(t, kubectl("create", "--dry-run=server", "--warnings-as-errors", "--filename=-"), "job.yml", mistakes...)
	}
	// The server learns of the label a moment after it has stored it.
	require.Eventually(t, func() bool {
		out, _ := create("runAsNonRoot: true", "runAsNonRoot: false")
		return strings.Contains(out, "would violate PodSecurity")
	}, patience, time.Second)
	out, _ := create("backoffLimit", "backofLimit")
	assert.Contains(t, out, "unknown field")

	out, err := create()
	require.NoError(t, err, out)
}
