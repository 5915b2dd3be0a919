package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// jsonLines returns the lines of in that are JSON, and answers each other one on out. The SDK would end the session.
func jsonLines(in io.Reader, out io.Writer) io.ReadCloser {
	kept, keep := io.Pipe()
	go func() {
		defer func() { _ = keep.Close() }()
		lines := bufio.NewReader(in)
		for more := true; more; {
			line, err := lines.ReadBytes('\n')
			more = err == nil
			switch line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); {
			case len(line) == 0:
			case len(line) > mcp.DefaultMaxLineLength:
				refuse(out, jsonrpc.CodeInvalidRequest,
					fmt.Sprintf("a message is longer than the limit of %d bytes", mcp.DefaultMaxLineLength))
			case !json.Valid(line):
				refuse(out, jsonrpc.CodeParseError, "a line is not JSON")
			default:
				_, _ = keep.Write(append(line, '\n')) // fails only once the session has ended
			}
		}
	}()
	return kept
}

// refuse answers a message whose ID is unknown. It makes one write, which a file does not mix with another.
func refuse(out io.Writer, code int, reason string) {
	text, _ := json.Marshal(reason)
	_, _ = fmt.Fprintf(out, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%s}}`+"\n", code, text)
}
