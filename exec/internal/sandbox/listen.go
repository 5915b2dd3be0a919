package sandbox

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

// ListenCommand is the hidden subcommand that must call [Listen] with its arguments.
const ListenCommand = "internal-listen"

// proxyListener stands, among the addresses that Listen is given, for that of the proxy itself.
const proxyListener = "127.0.0.1:0"

// Listen is the first program in a sandbox that has a network of its own. Its arguments are addresses,
// "--" and a command. It listens on each address there, hands the socket to the worker outside, and then
// becomes the command, so that nothing of ours stays in the sandbox. It returns only an error.
func Listen(args []string) error {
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
		if address == proxyListener {
			err = useProxy(bound)
		}
		if err != nil {
			return err
		}
	}
	syscall.CloseOnExec(networkFD)
	return syscall.Exec(program, args[split+1:], os.Environ())
}

func handOver(address string) (bound string, err error) {
	listener, err := net.Listen("tcp", numeric(address))
	if err != nil {
		return "", err
	}
	socket, err := listener.(*net.TCPListener).SyscallConn()
	if err != nil {
		return "", err
	}
	var sendErr error
	err = socket.Control(func(fd uintptr) { sendErr = syscall.Sendmsg(networkFD, []byte{0}, syscall.UnixRights(int(fd)), nil, 0) })
	return listener.Addr().String(), errors.Join(err, sendErr)
}

func useProxy(address string) error {
	err := os.Setenv("NODE_USE_ENV_PROXY", "1")
	for _, name := range proxyVariables {
		value := "http://" + address
		if strings.EqualFold(name, "NO_PROXY") {
			value = "localhost,127.0.0.1,::1"
		}
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}
