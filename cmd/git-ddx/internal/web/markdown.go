package web

import (
	"html/template"
	"io"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	"github.com/yuin/goldmark/v2/renderer/html"
)

const (
	// maxMarkdown is the longest text that is parsed. A longer one is most likely a pasted log.
	maxMarkdown = 64 << 10
	// A short text can still stand for gigabytes, with a wide table or a long link that is used again and again.
	maxCells = 100_000
	maxHTML  = 512 << 10
)

// markdown renders text that strangers wrote. HTML in it stays text, and an image is only named.
type markdown struct {
	parser   parser.Parser
	renderer html.Renderer
}

func newMarkdown() markdown {
	asText := map[ast.NodeKind]html.NodeRendererDecorator{}
	for _, kind := range []ast.NodeKind{ast.KindRawHTML, ast.KindHTMLBlock, ast.KindImage} {
		asText[kind] = func(html.NodeRenderer) html.NodeRenderer { return html.NodeRendererFunc(renderAsText) }
	}
	return markdown{
		parser:   parser.New(parser.WithExtensions(extension.NewGFMParser())),
		renderer: html.New(html.WithHardWraps(), html.WithExtensions(extension.NewGFMHTMLRenderer()), html.WithNodeRendererDecorators(asText)),
	}
}

// render shows a text plain if it is past a limit.
func (m markdown) render(text string) template.HTML {
	if len(text) <= maxMarkdown && mostCells(text) <= maxCells {
		var out cappedHTML
		source := []byte(text)
		if err := m.renderer.Render(&out, source, m.parser.Parse(source)); err == nil {
			return template.HTML(out.html.String())
		}
	}
	return template.HTML("<pre>" + template.HTMLEscapeString(clip(maxLog, text)) + "</pre>")
}

// mostCells is at least the number of cells in a text's tables, whose short rows are filled up.
func mostCells(text string) int {
	var rows, columns int
	for line := range strings.Lines(strings.ReplaceAll(text, "\r", "\n")) {
		rows, columns = rows+1, max(columns, strings.Count(line, "|")+1)
	}
	return rows * columns
}

// cappedHTML takes up to maxHTML bytes.
type cappedHTML struct{ html strings.Builder }

func (c *cappedHTML) Write(p []byte) (int, error) {
	if c.html.Len()+len(p) > maxHTML {
		return 0, io.ErrShortWrite
	}
	return c.html.Write(p)
}

func renderAsText(w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
	var out string
	switch n := node.(type) {
	case *ast.RawHTML:
		out = template.HTMLEscapeString(n.Value.Str(source))
	case *ast.HTMLBlock:
		out = "<pre>" + template.HTMLEscapeString(n.Value.Str(source)) + "</pre>"
	case *ast.Image:
		out = "[image: " + template.HTMLEscapeString(n.Destination.Value(source)) + "]"
	}
	if !entering {
		return ast.WalkContinue, nil
	}
	_, err := io.WriteString(w, out)
	return ast.WalkSkipChildren, err
}
