package report

import (
	_ "embed"
	"html/template"
	"strings"

	"github.com/drainguard/drainguard/internal/plaintext"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
)

// The template escapes markup. "text" also shows the characters that could hide or reorder text.
var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"text":  plaintext.Escape,
	"style": func() template.CSS { return template.CSS(pageStyle) },
}).Parse(pageSource))

// htmlPage collects blocks for the template.
type htmlPage struct {
	Title    string
	Blocks   []block
	hasFacts bool
}

// block is one call to a page. Kind says which, and so which fields are set.
type block struct {
	Kind        string
	Depth       int
	Label, Text string
	Code        []string
	Rows        [][]string
	Facts       []fact
	Blocks      []block
	Picture     *picture
}

func (p *htmlPage) add(b block) { p.Blocks = append(p.Blocks, b) }

func (p *htmlPage) title(word, rest string) {
	if p.Title == "" {
		p.Title = word + ": " + rest
	}
	p.add(block{Kind: "title", Label: word, Text: rest})
}

// facts are written only once, although the page of a run has a second title for its plan.
func (p *htmlPage) facts(facts []fact) {
	if !p.hasFacts {
		p.add(block{Kind: "facts", Facts: facts})
	}
	p.hasFacts = true
}

func (p *htmlPage) heading(text string) { p.add(block{Kind: "heading", Text: text}) }

func (p *htmlPage) paragraph(text string) { p.add(block{Kind: "paragraph", Text: text}) }

func (p *htmlPage) line(depth int, label, text string) {
	p.add(block{Kind: "line", Depth: depth, Label: label, Text: text})
}

func (p *htmlPage) remedy(text string, command []string) {
	p.add(block{Kind: "remedy", Text: text})
	if command != nil {
		p.command(2, command)
	}
}

func (p *htmlPage) command(depth int, words []string) { p.verbatim(depth, []string{Shell(words)}) }

func (p *htmlPage) verbatim(depth int, lines []string) {
	p.add(block{Kind: "code", Depth: depth, Code: lines})
}

func (p *htmlPage) table(rows [][]string) { p.add(block{Kind: "table", Rows: rows}) }

func (p *htmlPage) picture(d *Document) {
	p.add(block{Kind: "picture", Picture: pictureOf(d)})
	if d.Layout.Observed {
		return
	}
	p.fold("Where each pod would land", func() {
		rows := podRows(d)
		if len(rows) > 1 {
			p.table(rows)
			p.foldAfter(perFold, len(rows)-1)
		}
	})
}

func (p *htmlPage) String() string {
	var out strings.Builder
	if err := pageTemplate.Execute(&out, p); err != nil {
		// Only a fault in the template gets here. A report that is cut short must say so.
		return out.String() + template.HTMLEscapeString("The page is incomplete: "+err.Error())
	}
	return out.String()
}
