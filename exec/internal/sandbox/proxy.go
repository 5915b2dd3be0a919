package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox/relay"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// maxRefused is how many refused hosts are named for one command.
const maxRefused = 20

// proxy is one command's way out of a network of its own. It serves sockets that the relay opens in there.
type proxy struct {
	allowed allowList
	// inner is the command's end of the channel on which the sockets come.
	inner *os.File
	outer *net.UnixConn
	// received is closed once the channel has been read to its end, and sockets counts what came.
	received chan struct{}
	sockets  int

	ctx       context.Context
	cancel    context.CancelFunc
	transport *http.Transport

	mu      sync.Mutex
	refused []string
}

func startProxy(allowed []string) (*proxy, error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	inner, outer := os.NewFile(uintptr(pair[0]), "network"), os.NewFile(uintptr(pair[1]), "network")
	defer func() { _ = outer.Close() }()
	conn, err := net.FileConn(outer)
	if err != nil {
		_ = inner.Close()
		return nil, err
	}
	p := &proxy{
		allowed: allowed, inner: inner, outer: conn.(*net.UnixConn), received: make(chan struct{}),
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	go p.receive()
	return p, nil
}

func (p *proxy) addresses() []string { return append(p.allowed.loopback(), relay.ProxyAddress) }

// stop ends every connection, names the refused hosts, and reports whether the command had been connected.
func (p *proxy) stop(log io.Writer) (connected bool) {
	_ = p.inner.Close()
	_ = p.outer.CloseRead() // what has been sent can still be read
	<-p.received
	_ = p.outer.Close()
	p.cancel()
	p.transport.CloseIdleConnections()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, host := range p.refused {
		_, _ = fmt.Fprintln(log, refusal(host))
	}
	return p.sockets == len(p.addresses())
}

func refusal(host string) string {
	return fmt.Sprintf("git-ddx: the sandbox refused %q; to allow it, add it to 'sandbox.network' in %s", host, config.File)
}

// receive takes each socket in the order of p.addresses. Only that order says where one leads.
func (p *proxy) receive() {
	defer close(p.received)
	for _, address := range p.addresses() {
		rights := make([]byte, syscall.CmsgSpace(4))
		_, size, _, _, _ := p.outer.ReadMsgUnix(make([]byte, 1), rights)
		messages, _ := syscall.ParseSocketControlMessage(rights[:max(size, 0)])
		if len(messages) == 0 {
			return
		}
		fds, _ := syscall.ParseUnixRights(&messages[0])
		if len(fds) == 0 {
			return
		}
		file := os.NewFile(uintptr(fds[0]), address)
		listener, err := net.FileListener(file)
		_ = file.Close()
		if err != nil {
			return
		}
		p.sockets++
		context.AfterFunc(p.ctx, func() { _ = listener.Close() })
		go p.serve(listener, address)
	}
}

func (p *proxy) serve(listener net.Listener, address string) {
	if address == relay.ProxyAddress {
		server := &http.Server{Handler: p, ErrorLog: log.New(io.Discard, "", 0), BaseContext: func(net.Listener) context.Context { return p.ctx }}
		_ = server.Serve(listener) // until the listener is closed
		_ = server.Close()
		return
	}
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			if server, err := p.dial(address); err == nil {
				p.join(client, client, server)
			}
			_ = client.Close()
		}()
	}
}

// ServeHTTP tunnels or forwards a request to an allowed host.
func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host := strings.ToLower(strings.TrimSuffix(r.URL.Hostname(), "."))
	port := cmp.Or(r.URL.Port(), map[string]string{"http": "80"}[r.URL.Scheme], "443")
	if !p.allowed.allows(host, port) {
		if port != "80" && port != "443" {
			host = net.JoinHostPort(host, port)
		}
		p.refuse(host)
		http.Error(w, refusal(host), http.StatusForbidden)
		return
	}
	if r.Method != http.MethodConnect {
		forward := httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: p.transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0)}
		forward.ServeHTTP(w, r)
		return
	}
	server, err := p.dial(net.JoinHostPort(host, port))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = server.Close()
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	p.join(client, buffered, server)
}

func (p *proxy) refuse(host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < maxRefused && !slices.Contains(p.refused, host) {
		p.refused = append(p.refused, host)
	}
}

// dial connects to an address, through the user's own proxy if they have one.
func (p *proxy) dial(address string) (net.Conn, error) {
	var dialer net.Dialer
	via, err := p.transport.Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	switch {
	case err != nil:
		return nil, err
	case via == nil:
		return dialer.DialContext(p.ctx, "tcp", address)
	case via.Scheme != "http":
		return nil, fmt.Errorf("git-ddx: the sandbox can go through an http:// proxy, and not through a %s:// one", via.Scheme)
	}
	conn, err := dialer.DialContext(p.ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80")))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(p.ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := via.User.Password(); via.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	var response *http.Response
	if err = request.Write(conn); err == nil {
		response, err = http.ReadResponse(bufio.NewReader(byteAtATime{conn}), request) // what follows is the tunnel's
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("git-ddx: your proxy answered %s", response.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// byteAtATime keeps a buffered reader from reading ahead.
type byteAtATime struct{ io.Reader }

func (r byteAtATime) Read(into []byte) (int, error) { return r.Reader.Read(into[:min(len(into), 1)]) }

// join copies both ways until both ends have finished, or the command has.
func (p *proxy) join(client net.Conn, fromClient io.Reader, server net.Conn) {
	hangUp := func() { _, _ = client.Close(), server.Close() }
	defer hangUp()
	defer context.AfterFunc(p.ctx, hangUp)()
	pass := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from)
		if tcp, ok := to.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}
	var sending sync.WaitGroup
	sending.Go(func() { pass(server, fromClient) })
	pass(client, server)
	sending.Wait()
}
