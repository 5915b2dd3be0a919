// Package relay is the first program in a sandbox. Where that has a network of its own, it listens on some
// addresses there and hands each socket to the worker outside. Under Landlock it takes on the rules. Then
// it becomes the command, so that nothing of ours stays in the sandbox.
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

	// StatusFD is the descriptor on which a sandbox reports that its command has started.
	StatusFD = 3
	// channelFD is the one on which the sockets are sent, and rulesetFD holds Landlock's rules.
	channelFD, rulesetFD = 4, 4

	listenArgument, restrictArgument, startArgument = "internal-listen", "internal-restrict", "internal-start"
)

// ProxyVariables are those by which programs find a proxy.
var ProxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"}

// Command returns the command that listens on each address and then runs argv.
func Command(addresses, argv []string) []string {
	return slices.Concat([]string{Program, listenArgument}, addresses, []string{"--"}, argv)
}

// Restricted returns the command by which the program self takes on Landlock's rules and then runs argv.
func Restricted(self string, argv []string) []string {
	return append([]string{self, restrictArgument}, argv...)
}

// Unrestricted returns the command by which the program self only reports that argv can start, and runs it.
func Unrestricted(self string, argv []string) []string {
	return append([]string{self, startArgument}, argv...)
}

// Numeric spells a loopback address without a name.
func Numeric(address string) string { return strings.Replace(address, "localhost:", "127.0.0.1:", 1) }

// As this package imports next to nothing, it starts before libgit2, which takes longer
// than all the rest of a sandbox. It also works in any program that uses git-ddx as a library.
func init() {
	if len(os.Args) < 3 {
		return
	}
	var err error
	switch os.Args[1] {
	case listenArgument:
		err = listen(os.Args[2:])
	case restrictArgument:
		if err = restrict(); err == nil {
			err = start(os.Args[2:])
		}
	case startArgument:
		err = start(os.Args[2:])
	default:
		return
	}
	fmt.Fprintln(os.Stderr, "git-ddx:", err)
	os.Exit(1)
}

// start reports as bubblewrap does for a command that has run, and becomes the command. It returns only an error.
func start(argv []string) error {
	program, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	if _, err := syscall.Write(StatusFD, []byte(`{"exit-code": 0}`+"\n")); err != nil {
		return fmt.Errorf("cannot report to the worker: %w", err)
	}
	syscall.CloseOnExec(StatusFD)
	err = syscall.Exec(program, argv, os.Environ())
	return errors.Join(fmt.Errorf("cannot run %s: %w", program, err), syscall.Ftruncate(StatusFD, 0))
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
