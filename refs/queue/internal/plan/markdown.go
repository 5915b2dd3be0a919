package plan

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

type lineKind int

const (
	plainLine lineKind = iota
	headingLine
	fenceLine // opens or closes fenced code
	codeLine
	commentLine
	ruleLine
)

// line is one line of a document, with the part that Markdown gives it. Readers copy lines and not
// nodes, so that a bead's text stays as it was written.
type line struct {
	number int
	text   string
	kind   lineKind
	// level and title are a heading's.
	level int
	title string
	// depth counts the list items that the line is in, and item says that it begins the innermost.
	depth int
	item  bool
	// continues says that the line is a later one of a paragraph.
	continues bool
}

func (l line) blank() bool { return strings.TrimSpace(l.text) == "" }

type document struct {
	name, path string
	// frontMatter is YAML, and is not among the lines.
	frontMatter string
	lines       []line
	// openFence is the number of a line that opens fenced code which nothing closes, or 0.
	openFence int
	// todo says that the document calls itself a list of things to do.
	todo bool
	// uses is what the reader did with each line, by its number, and cited has the lines of the criteria that
	// tasks name.
	uses  map[int]use
	cited map[int]bool
	// outline is kept by sections.
	outline []*section
}

// lineCount is the number of the last line that is not blank.
func (d *document) lineCount() int {
	for _, l := range slices.Backward(d.lines) {
		if !l.blank() {
			return l.number
		}
	}
	return strings.Count(d.frontMatter, "\n") + 2
}

// pattern compiles on first use, so that commands which read no plan do not pay for it.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// commentParser reads HTML comments only. Any other tag would hide the headings and tasks that follow it.
type commentParser struct{ parser.BlockParser }

func (p commentParser) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if first, _ := reader.PeekLine(); !bytes.HasPrefix(bytes.TrimSpace(first), []byte("<!--")) {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// maxNesting bounds how deep a line may open lists, since the parser's time grows with its square.
const maxNesting = 100

var tooDeep = pattern(fmt.Sprintf(`^(?:\s*(?:[-+*]|\d+[.)])\s){%d}\s*[^-*\s]`, maxNesting))

func parseDocument(file File) (*document, error) {
	written := strings.Split(file.Text, "\n")
	texts := strings.Split(strings.NewReplacer("\u00a0", " ", "\u2007", " ", "\u202f", " ").Replace(file.Text), "\n")
	skipped := frontMatterLines(texts)
	d := &document{name: file.Name, path: file.Path, uses: map[int]use{}, cited: map[int]bool{}}
	if skipped > 0 {
		d.frontMatter = strings.Join(texts[:skipped-1], "\n")
	}
	var starts []int
	offset := 0
	for i, content := range texts[skipped:] {
		if len(content) > 2*maxNesting && tooDeep().MatchString(content) {
			return nil, fmt.Errorf("line %d: lists are nested deeper than the limit of %d", skipped+i+1, maxNesting)
		}
		d.lines = append(d.lines, line{number: skipped + i + 1, text: content})
		starts, offset = append(starts, offset), offset+len(content)+1
	}
	blocks := []util.PrioritizedValue[parser.BlockParser]{
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(parser.NewListParser(), 300),
		util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized[parser.BlockParser](commentParser{parser.NewHTMLBlockParser()}, 900),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	}
	// People put a rule right below a paragraph, so dashes make a heading only where nothing else does.
	if !slices.ContainsFunc(d.lines, func(l line) bool { return strings.HasPrefix(l.text, "## ") }) {
		blocks = append(blocks, util.Prioritized(parser.NewSetextHeadingParser(), 100))
	}
	m := marker{document: d, starts: starts, source: []byte(strings.Join(texts[skipped:], "\n") + "\n")}
	m.markChildren(parser.New(parser.WithDefaultParsers(false), parser.WithBlockParsers(blocks...)).Parse(m.source), 0)
	m.reach(len(d.lines))
	for i, l := range d.lines {
		if l.kind == codeLine { // where a no-break space may be meant
			d.lines[i].text = written[l.number-1]
		}
	}
	d.todo = isTodoList(d)
	return d, nil
}

// frontMatterLines counts the lines of a document's own metadata. A heading shows that the first line was only a rule.
func frontMatterLines(texts []string) int {
	if strings.TrimSpace(texts[0]) != "---" {
		return 0
	}
	for i, content := range texts[1:] {
		if strings.HasPrefix(content, "## ") || strings.HasPrefix(content, "# ") && !strings.Contains(texts[1], ":") {
			break
		}
		if strings.TrimSpace(content) == "---" {
			return i + 2
		}
	}
	return 0
}

// marker copies what goldmark found on to a document's lines.
type marker struct {
	document *document
	source   []byte
	starts   []int
	// The lines before reached have their depth; those from there to the next block are at depth.
	reached, depth int
}

func (m *marker) index(offset int) int {
	i, exact := slices.BinarySearch(m.starts, offset)
	if !exact {
		i--
	}
	return max(i, 0)
}

func (m *marker) reach(index int) {
	for ; m.reached < index; m.reached++ {
		m.document.lines[m.reached].depth = m.depth
	}
}

func (m *marker) markChildren(parent ast.Node, depth int) {
	if len(m.starts) == 0 {
		return
	}
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		first := m.index(startOf(node))
		m.reach(first)
		m.depth = depth
		switch node := node.(type) {
		case *ast.List:
			m.markChildren(node, depth)
		case *ast.ListItem:
			m.document.lines[first].item, m.depth = true, depth+1
			m.markChildren(node, depth+1)
		case *ast.Heading:
			m.markHeading(node, first)
		case *ast.CodeBlock:
			m.markCode(node, first)
		case *ast.HTMLBlock:
			m.markAs(commentLine, first, first+max(len(node.Value.Segments()), 1))
		case *ast.ThematicBreak:
			m.markAs(ruleLine, first, first+1)
		case *ast.Paragraph:
			for _, segment := range node.Source() {
				i := m.index(segment.Start)
				m.document.lines[i].continues = i > first
			}
		}
	}
}

// startOf is a node's offset. goldmark's own method gives none for a paragraph of one line.
func startOf(node ast.Node) int {
	if paragraph, ok := node.(*ast.Paragraph); ok && len(paragraph.Source()) > 0 {
		return paragraph.Source()[0].Start
	}
	return node.Pos()
}

func (m *marker) markAs(kind lineKind, from, to int) {
	for i := from; i < min(to, len(m.document.lines)); i++ {
		m.document.lines[i].kind = kind
	}
}

func (m *marker) markHeading(node *ast.Heading, index int) {
	var words []string
	for _, segment := range node.Source() {
		words = append(words, strings.TrimSpace(string(m.source[segment.Start:segment.Stop])))
	}
	if node.HeadingKind == ast.HeadingKindSetext && len(words) > 0 {
		index = m.index(node.Source()[0].Start)
		m.markAs(ruleLine, index+1, index+len(words)+1)
	}
	l := &m.document.lines[index]
	if !l.item && !strings.HasPrefix(l.text, "    ") {
		l.kind, l.level, l.title = headingLine, node.Level, strings.Join(words, " ")
	}
}

func (m *marker) markCode(node *ast.CodeBlock, first int) {
	if node.CodeBlockKind != ast.CodeBlockKindFenced {
		return
	}
	lines, end := m.document.lines, first+1+len(node.Value.Segments())
	m.markAs(fenceLine, first, first+1)
	m.markAs(codeLine, first+1, end)
	if end < len(lines) && !lines[end].blank() && strings.Trim(lines[end].text, " \t`~") == "" {
		m.markAs(fenceLine, end, end+1)
	} else if end >= len(lines) {
		m.document.openFence = lines[first].number
	}
}

// section is a heading and all that is below it.
type section struct {
	heading line
	// lines are all those below the heading, and intro those before the next heading of any level.
	lines, intro []line
	parent       *section
	status       status
}

// sections lists a document's sections in order. The first has no heading, and holds every line.
func (d *document) sections() []*section {
	if d.outline != nil {
		return d.outline
	}
	all := []*section{{lines: d.lines, intro: d.lines}}
	current := all[0]
	for i, l := range d.lines {
		if l.kind != headingLine {
			continue
		}
		rest := len(d.lines) - i
		current.intro = current.intro[:len(current.intro)-rest]
		for ; current.heading.level >= l.level; current = current.parent {
			current.lines = current.lines[:len(current.lines)-rest]
		}
		current = &section{heading: l, lines: d.lines[i+1:], intro: d.lines[i+1:], parent: current}
		all = append(all, current)
	}
	d.readStatuses(all)
	d.outline = all
	return all
}

// within reports whether the section, or one that it is part of, passes a test.
func (s *section) within(test func(*section) bool) bool {
	for ; s != nil && s.heading.level > 0; s = s.parent {
		if test(s) {
			return true
		}
	}
	return false
}

// prose joins lines without comments, the indent that they share, and the blank lines and rules around them.
func prose(lines []line) string {
	lines = slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return l.kind == commentLine })
	for len(lines) > 0 && (lines[0].blank() || lines[0].kind == ruleLine) {
		lines = lines[1:]
	}
	for len(lines) > 0 && (lines[len(lines)-1].blank() || lines[len(lines)-1].kind == ruleLine) {
		lines = lines[:len(lines)-1]
	}
	indent := -1
	for _, l := range lines {
		if own := len(l.text) - len(strings.TrimLeft(l.text, " \t")); !l.blank() && (indent < 0 || own < indent) {
			indent = own
		}
	}
	var texts []string
	for i, l := range lines {
		switch {
		case !l.blank():
			texts = append(texts, l.text[indent:])
		case l.kind == codeLine || !lines[i-1].blank():
			texts = append(texts, "")
		}
	}
	return strings.TrimRight(strings.Join(texts, "\n"), " \t")
}
