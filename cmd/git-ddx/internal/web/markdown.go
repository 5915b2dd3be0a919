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

// maxMarkdown is the longest text that is parsed. A longer one is most likely a pasted log.
const maxMarkdown = 64 << 10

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

func (m markdown) render(text string) (template.HTML, error) {
	if len(text) > maxMarkdown {
		return template.HTML("<pre>" + template.HTMLEscapeString(clip(maxLog, text)) + "</pre>"), nil
	}
	var out strings.Builder
	source := []byte(text)
	err := m.renderer.Render(&out, source, m.parser.Parse(source))
	return template.HTML(out.String()), err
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
