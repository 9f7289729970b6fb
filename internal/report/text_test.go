package report

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/drainguard/drainguard/internal/record"
	"github.com/drainguard/drainguard/internal/snapshot"
	"github.com/drainguard/drainguard/internal/status"
)

// reportsWith renders a plan, a request for consent and the end of a run, with this text wherever a cluster has a say.
func reportsWith(t *testing.T, text string, style Style) []string {
	t.Helper()
	d := planned(t, closed(text), overlapped("api"+text), bare(text), objects{nodeIn(text, text)})
	d.Context = text
	d.By = text
	d.Cluster = status.Cluster{Version: text, UID: text}
	d.Next = append(d.Next, "--context="+text)
	reports := []string{Plan(d, style), Consent(d, style), Question(d, style, 24), Offer(d, d, style, 24)}
	d.Cause = text
	d.Run = &status.Run{Phase: status.Failed, Remaining: []status.Pod{waiting(text, status.PDB, text)}}
	d.Records = []record.Result{{Object: ref(snapshot.KindBudget, text), Status: record.Failed, Detail: text}}
	return append(reports, Summary(d, style))
}

func TestTextFromTheClusterCannotMoveTheCursorOrForgeALine(t *testing.T) {
	hidden := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }
	for _, style := range []Style{{}, {Details: true}, {Format: Markdown}, {Format: HTML}} {
		for _, text := range reportsWith(t, "x\x1b[2J\r\u202e\nDONE:forged", style) {
			if strings.ContainsFunc(text, hidden) || strings.Contains(text, "\nDONE:") {
				t.Errorf("%+v: %q", style, text)
			}
			wantInOrder(t, text, `\x1b`, `\u202e`, `\nDONE:forged`)
		}
	}
}

func TestNoLineIsWiderThanATerminal(t *testing.T) {
	d := planned(t, troubled())
	d.Context = strings.Repeat("é", 3*width)

	text := Plan(d, Style{})

	for _, line := range strings.Split(text, "\n") {
		if utf8.RuneCountInString(line) > width {
			t.Errorf("too wide: %s", line)
		}
	}
	if kept := strings.Count(text, "é"); kept != 3*width {
		t.Errorf("%d letters of the context are left", kept)
	}
}

func TestATableWrapsItsCellsButBreaksNoName(t *testing.T) {
	name := "shop/" + strings.Repeat("a", 55)
	p := &textPage{}

	p.table([][]string{{"PDB", "PROBLEM"}, {name, "2 of 2 must stay at any size"}})

	wantLines(t, strings.Split(p.String(), "\n"),
		"  PDB"+strings.Repeat(" ", 59)+"PROBLEM",
		"  "+name+"  2 of 2 must stay",
		strings.Repeat(" ", 64)+"at any size",
		"",
	)
}

func TestColourMarksTheVerdictAndChangesNoWord(t *testing.T) {
	d := planned(t, troubled())

	coloured := Plan(d, Style{Colour: true, Details: true})

	if !strings.HasPrefix(coloured, "\x1b[1;31mBLOCKED") {
		t.Errorf("it starts with %.40q", coloured)
	}
	plain := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "")
	if plain != Plan(d, Style{Details: true}) {
		t.Errorf("without its colours, it is:\n%s", plain)
	}
}

func TestAShellReadsAPrintedCommandAsTheSameWords(t *testing.T) {
	words := []string{"two words", "it's", `"quoted"`, "$(echo ran)", "`echo ran`", "$HOME", "a;b", "*", `back\slash`, "", "#"}
	words = append(words, strings.Repeat("long", width))
	command := append([]string{"printf", `%s\n`}, words...)
	wrapped := &textPage{}
	wrapped.command(1, command)

	for _, printed := range []string{Shell(command), wrapped.String()} {
		shell := exec.CommandContext(t.Context(), "sh", "-c", printed)
		shell.Dir = t.TempDir()
		out, err := shell.Output()
		if err != nil {
			t.Fatalf("%s: %v", printed, err)
		}
		wantLines(t, strings.Split(strings.TrimSuffix(string(out), "\n"), "\n"), words...)
	}
}
