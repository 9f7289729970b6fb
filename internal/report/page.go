package report

// page is what a report is laid out on, so that every format for people says the same.
// Every string passed in is plain text, and may come from the cluster.
type page interface {
	title(word, rest string)
	heading(text string)
	paragraph(text string)
	// line writes an item at a depth, with a label in front.
	line(depth int, label, text string)
	// remedy writes one alternative. Its command may be nil.
	remedy(text string, command []string)
	command(depth int, words []string)
	verbatim(depth int, lines []string)
	table(rows [][]string)
	// fold hides what content writes behind a title. A page that cannot fold leaves it out.
	fold(title string, content func())
	// folds reports whether the page can fold. Such a page has all that the others leave to a flag.
	folds() bool
	// endList follows a list of so many lines, or a table of so many rows. A page that can fold hides all but the first few.
	endList(count int)
	// picture draws the nodes and the timeline, on a page that can.
	picture(d *Document)
	String() string
}

// plainPage neither folds nor draws.
type plainPage struct{}

func (plainPage) fold(string, func()) {}

func (plainPage) folds() bool { return false }

func (plainPage) endList(int) {}

func (plainPage) picture(*Document) {}

// Format is a format for people.
type Format int

// The formats.
const (
	Text Format = iota
	Markdown
	HTML
)

// Style chooses how a report for people is laid out.
type Style struct {
	Format Format
	Colour bool
	// Details adds every finding by workload, and lifts every cap.
	Details bool
}

func (s Style) page() page {
	switch s.Format {
	case Markdown:
		return &markdownPage{}
	case HTML:
		return &htmlPage{}
	}
	return &textPage{colour: s.Colour}
}

// limit is a cap, unless Details lifts it or the page folds.
func (s Style) limit(usual int) int {
	if s.Details || s.Format == HTML {
		return unlimited.rows
	}
	return usual
}

// worded returns the document with sentences that suit the format.
func (s Style) worded(d *Document) *Document {
	worded := *d
	worded.Words.ShowsAll = s.Format == HTML
	return &worded
}
