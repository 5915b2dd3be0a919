// Package relay is the first program in a sandbox that has a network of its own. It listens on some
// addresses there, hands each socket to the worker outside, and then becomes the command, so that
// nothing of ours stays in the sandbox.
package relay

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

const (
	// Program is where the sandbox shows the worker's own program.
	Program = "/run/ddx/bin/git-ddx"
	// ProxyAddress stands, among the addresses to listen on, for that of the proxy itself.
	ProxyAddress = "127.0.0.1:0"

	argument = "internal-listen"
	// channelFD is the descriptor on which the sockets are sent.
	channelFD = 4
)

// ProxyVariables are those by which programs find a proxy.
var ProxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"}

// Command returns the command that listens on each address and then runs argv.
func Command(addresses, argv []string) []string {
	return slices.Concat([]string{Program, argument}, addresses, []string{"--"}, argv)
}

// Numeric spells a loopback address without a name.
func Numeric(address string) string { return strings.Replace(address, "localhost:", "127.0.0.1:", 1) }

// As this package imports only the standard library, it starts before libgit2, which takes longer
// than all the rest of a sandbox. It also works in any program that uses git-ddx as a library.
func init() {
	if len(os.Args) > 1 && os.Args[0] == Program && os.Args[1] == argument {
		fmt.Fprintln(os.Stderr, "git-ddx:", listen(os.Args[2:]))
		os.Exit(1)
	}
}

// listen returns only an error.
func listen(args []string) error {
	split := slices.Index(args, "--")
	if split < 0 || split == len(args)-1 {
		return errors.New("no command to run")
	}
	program, err := exec.LookPath(args[split+1])
	if err != nil {
		return err
	}
	for _, address := range args[:split] {
		bound, err := handOver(address)
		if err != nil {
			return fmt.Errorf("cannot listen on %s: %w", address, err)
		}
		if address == ProxyAddress {
			err = useProxy(bound)
		}
		if err != nil {
			return err
		}
	}
	syscall.CloseOnExec(channelFD)
	return syscall.Exec(program, args[split+1:], os.Environ())
}

func handOver(address string) (bound string, err error) {
	listener, err := net.Listen("tcp", Numeric(address))
	if err != nil {
		return "", err
	}
	socket, err := listener.(*net.TCPListener).SyscallConn()
	if err != nil {
		return "", err
	}
	var sendErr error
	err = socket.Control(func(fd uintptr) { sendErr = syscall.Sendmsg(channelFD, []byte{0}, syscall.UnixRights(int(fd)), nil, 0) })
	return listener.Addr().String(), errors.Join(err, sendErr)
}

func useProxy(address string) error {
	err := os.Setenv("NODE_USE_ENV_PROXY", "1")
	for _, name := range ProxyVariables {
		value := "http://" + address
		if strings.EqualFold(name, "NO_PROXY") {
			value = "localhost,127.0.0.1,::1"
		}
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}
