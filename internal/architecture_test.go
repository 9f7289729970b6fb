// Package internal_test checks the limits of docs/internals/architecture.md that the linter cannot, and the links of the manual.
package internal_test

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	maxPlanFiles = 12
	maxMethods   = 40
)

var repository = os.DirFS("..")

func TestRootOfPlanIsSmall(t *testing.T) {
	const dir = "internal/plan"
	files := slices.DeleteFunc(sourcesUnder(t, dir), func(name string) bool { return path.Dir(name) != dir })
	if len(files) > maxPlanFiles {
		t.Errorf("%s has %d source files, and the limit is %d; move a job into a package below it", dir, len(files), maxPlanFiles)
	}
}

// Methods that a type gets by embedding count for the type that declares them.
func TestTypesHaveFewMethods(t *testing.T) {
	methods := map[string]int{}
	for _, name := range sourcesUnder(t, "internal/plan/rules", "internal/fix", "internal/engine") {
		for _, declaration := range parse(t, token.NewFileSet(), name).Decls {
			if function, is := declaration.(*ast.FuncDecl); is && function.Recv != nil {
				methods[path.Dir(name)+"."+receiverType(function)]++
			}
		}
	}
	for name, count := range methods {
		if count > maxMethods {
			t.Errorf("%s has %d methods, and the limit is %d; split it by job", name, count, maxMethods)
		}
	}
}

// receiverType leaves out any pointer and type parameters.
func receiverType(method *ast.FuncDecl) string {
	for node := range ast.Preorder(method.Recv.List[0].Type) {
		if name, is := node.(*ast.Ident); is {
			return name.Name
		}
	}
	return ""
}

func TestOnlyFrontEndsSpellFlags(t *testing.T) {
	maySpell := []string{"internal/cli/", "internal/watch/", "internal/report/", "internal/option/"}
	positions := token.NewFileSet()
	for _, name := range sourcesUnder(t, "cmd", "internal") {
		if slices.ContainsFunc(maySpell, func(dir string) bool { return strings.HasPrefix(name, dir) }) {
			continue
		}
		for _, flag := range ownFlags(parse(t, positions, name)) {
			t.Errorf("%s: a string spells %s; use an option.Name, or if the flag is another program's, add that to otherProgram",
				positions.Position(flag.at), flag.name)
		}
	}
}

func TestOwnFlagsAreToldFromOthers(t *testing.T) {
	for source, want := range map[string]string{
		`fmt.Errorf("--add-pool %s: %w", spec, err)`:                  "--add-pool",
		`"give --pool, or (--all-nodes)"`:                             "--pool --all-nodes",
		`fmt.Sprintf("pass --%s", name)`:                              "--%s",
		`"kubectl drain would refuse, so pass --force"`:               "--force",
		`"run kubectl drainguard drain --force"`:                      "--force",
		`[]string{"drainguard", "restore", "--all"}`:                  "--all",
		`advice{Tool: "kubectl", Hint: "pass --force"}`:               "--force",
		`"see the labels with kubectl get nodes --show-labels"`:       "",
		`"kubectl delete pod " + name + " --force --grace-period=0"`:  "",
		`[]string{"flux", "reconcile", name, "--namespace=" + where}`: "",
		`command("argocd", "app", "sync", "--force")`:                 "",
		`"put a line of --- before mc--group"`:                        "",
	} {
		expression, err := parser.ParseExpr(source)
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, flag := range ownFlags(expression) {
			names = append(names, flag.name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: found %q, want %q", source, got, want)
		}
	}
}

var (
	anyFlag      = regexp.MustCompile(`(?:^|[^\w-])(--[a-z%][\w-]*)`)
	otherProgram = regexp.MustCompile(`\b(kubectl|flux|argocd|helm|terraform|tofu) `)
	// A command reaches no further than its clause, and ends where one of drainguard's begins.
	endOfCommand = regexp.MustCompile(`[,;:.] |\bdrainguard `)
)

type spelledFlag struct {
	name string
	at   token.Pos
}

// ownFlags takes every flag in a string for drainguard's, unless it follows the name of another program in the same command.
func ownFlags(root ast.Node) (found []spelledFlag) {
	ast.PreorderStack(root, nil, func(node ast.Node, parents []ast.Node) bool {
		text := stringOf(node)
		for _, match := range anyFlag.FindAllStringSubmatchIndex(text, -1) {
			start, end := match[2], match[3]
			commands := endOfCommand.Split(wordsBefore(node, parents)+text[:start], -1)
			if !otherProgram.MatchString(commands[len(commands)-1]) {
				found = append(found, spelledFlag{name: text[start:end], at: node.Pos()})
			}
		}
		return true
	})
	return found
}

// wordsBefore joins the strings that come before a literal in its concatenation, and in the list or call that has that.
func wordsBefore(literal ast.Node, parents []ast.Node) (words string) {
	whole := literal
	for _, parent := range slices.Backward(parents) {
		switch parent.(type) {
		case *ast.BinaryExpr:
			whole = parent
			continue
		case *ast.CompositeLit, *ast.CallExpr:
			whole = parent
		}
		break
	}
	for node := range ast.Preorder(whole) {
		if text := stringOf(node); text != "" && node.Pos() < literal.Pos() {
			words += text + " "
		}
	}
	return words
}

// stringOf is empty for anything but a string literal.
func stringOf(node ast.Node) (text string) {
	if literal, is := node.(*ast.BasicLit); is && literal.Kind == token.STRING {
		text, _ = strconv.Unquote(literal.Value)
	}
	return text
}

var (
	markdownCode    = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor     = regexp.MustCompile(`[^\w -]`)
	// The forms are [text](target), [label]: target, and an attribute in HTML.
	markdownLink = regexp.MustCompile(`(?m)(?:\]\(<?|^\[[^\]^]+\]: +<?|\b(?:src|href)=")([^\s)">]+)`)
)

func TestMarkdownLinksLeadSomewhere(t *testing.T) {
	for _, name := range filesUnder(t, ".md", ".") {
		prose := markdownCode.ReplaceAllString(read(t, name), "")
		for _, match := range markdownLink.FindAllStringSubmatch(prose, -1) {
			link, err := url.Parse(match[1])
			if err != nil {
				t.Errorf("%s: %v", name, err)
				continue
			}
			if link.IsAbs() || link.Host != "" {
				continue
			}
			target := path.Join(path.Dir(name), cmp.Or(link.Path, path.Base(name)))
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, match[1])
			} else if link.Fragment != "" && !slices.Contains(anchors(read(t, target)), link.Fragment) {
				t.Errorf("%s links to %s, but there is no such heading", name, match[1])
			}
		}
	}
}

// anchors names the headings as GitHub does.
func anchors(page string) (names []string) {
	for _, match := range markdownHeading.FindAllStringSubmatch(page, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

// filesUnder leaves out what builds and downloads put in the tree. It fails on an empty list, which would pass every check.
func filesUnder(t *testing.T, suffix string, dirs ...string) (names []string) {
	t.Helper()
	for _, dir := range dirs {
		before := len(names)
		err := fs.WalkDir(repository, dir, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && slices.Contains([]string{".git", ".terraform", "dist", "vendor"}, entry.Name()):
				return fs.SkipDir
			case !entry.IsDir() && strings.HasSuffix(name, suffix):
				names = append(names, name)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		if len(names) == before {
			t.Fatalf("%s has no %s file", dir, suffix)
		}
	}
	return names
}

func sourcesUnder(t *testing.T, dirs ...string) []string {
	t.Helper()
	return slices.DeleteFunc(filesUnder(t, ".go", dirs...), func(name string) bool { return strings.HasSuffix(name, "_test.go") })
}

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func parse(t *testing.T, positions *token.FileSet, name string) *ast.File {
	t.Helper()
	file, err := parser.ParseFile(positions, name, read(t, name), parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	return file
}
