package mcpserver

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// drainingTransport answers the calls that it has read before it reports the end of its input. The SDK
// would cancel them, so a script that pipes its requests in would get no answer, and not know what was done.
// It also goes on after a message that it cannot read.
type drainingTransport struct {
	in  io.Reader
	out io.WriteCloser
}

func (t drainingTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	connection, err := (&mcp.IOTransport{Reader: jsonLines(t.in, t.out), Writer: t.out, MaxLineLength: -1}).Connect(ctx)
	return &drainingConnection{
		Connection: connection, out: t.out, unanswered: map[jsonrpc.ID]bool{}, answered: make(chan struct{}, 1),
	}, err
}

type drainingConnection struct {
	mcp.Connection
	out        io.Writer
	mu         sync.Mutex
	unanswered map[jsonrpc.ID]bool
	answered   chan struct{}
}

// listen is the one call that is answered only when the session ends.
const listen = "subscriptions/listen"

func (c *drainingConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	for err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrClosedPipe) && ctx.Err() == nil {
		refuse(c.out, jsonrpc.CodeInvalidRequest, err.Error())
		message, err = c.Connection.Read(ctx)
	}
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != listen {
		c.mu.Lock()
		c.unanswered[request.ID] = true
		c.mu.Unlock()
	}
	for errors.Is(err, io.EOF) && c.busy() {
		select {
		case <-c.answered:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return message, err
}

func (c *drainingConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	err := c.Connection.Write(ctx, message)
	c.mu.Lock()
	defer c.mu.Unlock()
	if response, ok := message.(*jsonrpc.Response); ok {
		delete(c.unanswered, response.ID)
	}
	if err != nil { // nobody is left to answer
		clear(c.unanswered)
	}
	select {
	case c.answered <- struct{}{}:
	default:
	}
	return err
}

func (c *drainingConnection) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.unanswered) > 0
}
