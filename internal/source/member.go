package source

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// A file in a bundle is read, or skipped and named, or counts as a failed list of the kind that it was meant for.

func (b *bundle) readMember(name, inside string, open func() (io.ReadCloser, error)) error {
	if b.files++; b.files > maxBundleFiles {
		const format = "%s has more than the limit of %d files; name only the folders that have Kubernetes objects"
		return fmt.Errorf(format, b.name, maxBundleFiles)
	}
	if isHidden(inside) || isLog(inside) {
		b.skip(name)
		return nil
	}
	b.noteKustomization(name)
	file, err := open()
	if err != nil {
		return cannotRead(name, err)
	}
	defer func() { _ = file.Close() }()

	var head []byte
	text, err := decodeText(name, file)
	if err == nil {
		head, _ = text.Peek(headBytes)
		head = bytes.Clone(head)
	}
	if !hasDataExtension(inside) && !startsAsObject.Match(head) {
		b.skip(name)
		return nil
	}
	before := b.objectCount
	b.startFile(name, impliedType(inside))
	if err == nil {
		err = b.readText(text)
	}
	if err == nil && b.objectCount > before {
		return nil
	}
	return b.accountFor(inside, head, err)
}

func isLog(inside string) bool { return path.Base(inside) == "logs.txt" || path.Ext(inside) == ".log" }

func hasDataExtension(inside string) bool {
	extension := strings.ToLower(path.Ext(strings.TrimSuffix(inside, ".gz")))
	return extension == ".yaml" || extension == ".yml" || extension == ".json"
}

func (b *bundle) skip(name string) { b.skipped = append(b.skipped, name) }

var (
	commandError = regexp.MustCompile(`(?m)^(Error from server|[Ee]rror:|Unable to connect|The connection to the server|E\d{4} )` +
		`| is forbidden: |"?kind"?: ?"?Status\b`)
	namedResource = regexp.MustCompile(`resource (?:type )?\\?"(\w+)`)
	tableHeader   = regexp.MustCompile(`^NAME(SPACE)? {2,}[A-Z].*`)
	tableColumns  = map[string]string{"ALLOWED DISRUPTIONS": snapshot.KindBudget, "RESTARTS": snapshot.KindPod, "ROLES": snapshot.KindNode}
	kindInText    = regexp.MustCompile(`\bkind"?: *["']?(\w+)`)
)

// accountFor settles a file that gave no object, or that failed with an error.
func (b *bundle) accountFor(inside string, head []byte, err error) error {
	meant, unneeded := kindOfPath(inside)
	why := ""
	switch {
	case err != nil && (b.current.hadNeededKind || (!unneeded && mayHaveNeededKind(head))):
		return err
	case commandError.Match(head):
		why = "it has a command's error in place of objects"
		if match := namedResource.FindSubmatch(head); match != nil {
			meant = kindsByWord()[string(match[1])]
		} else if !unneeded {
			// It could have been meant for anything.
			meant = cmp.Or(meant, snapshot.KindBudget)
		}
	case tableHeader.Match(head):
		why = "it has kubectl's table, which lacks most fields"
		for column, kind := range tableColumns {
			if bytes.Contains(tableHeader.Find(head), []byte(column)) {
				meant = kind
			}
		}
	case err != nil:
		why = strings.TrimLeft(strings.TrimPrefix(err.Error(), b.current.name), ": ")
	case len(bytes.TrimSpace(head)) == 0:
		why = "it is empty"
	}
	b.partlyNamed = slices.AppendSeq(b.partlyNamed, maps.Keys(b.current.named))
	if why == "" || meant == "" {
		b.skip(b.current.name)
		return nil
	}
	b.seenKinds[meant] = true
	b.unread = append(b.unread, snapshot.Unread{Kind: meant, File: b.current.name, Error: why})
	return nil
}

// mayHaveNeededKind goes by the start of a file that could not be read.
func mayHaveNeededKind(head []byte) bool {
	for i, match := range kindInText.FindAllSubmatch(head, -1) {
		name, isList := strings.CutSuffix(string(match[1]), "List")
		if slices.ContainsFunc(kinds, func(k kind) bool { return k.name == name && name != snapshot.KindConfigMap }) {
			return true
		}
		if i == 0 && isList && name != "" {
			// A typed list has nothing else.
			return false
		}
	}
	return len(head) == headBytes && startsAsObject.Match(head)
}

// unneededWords name files that are common in bundles, and that the planner has no use for.
var unneededWords = []string{"events", "secrets", "configmaps", "endpoints", "endpointslices", "ingress", "ingresses", "leases", crdWord}

const crdWord = "customresourcedefinitions"

// kindsByWord has the words by which people and tools name a file of a built-in kind.
var kindsByWord = sync.OnceValue(func() map[string]string {
	words := map[string]string{
		"pdb": snapshot.KindBudget, "pdbs": snapshot.KindBudget, "budgets": snapshot.KindBudget,
		"pv": snapshot.KindVolume, "pvs": snapshot.KindVolume, "pvc": snapshot.KindClaim, "pvcs": snapshot.KindClaim,
		"hpa": snapshot.KindAutoscaler, "webhooks": snapshot.KindValidatingWebhooks,
	}
	for _, k := range kinds {
		if !k.custom() && k.name != snapshot.KindConfigMap {
			words[k.resource.Resource] = k.name
			words[strings.ToLower(k.name)] = k.name
		}
	}
	return words
})

var betweenWords = regexp.MustCompile(`[^a-z]+`)

// wordsOf lists what a path may say of its content: the file's whole name, its folder's, then the parts of its name.
func wordsOf(inside string) []string {
	folder, file := path.Split(strings.ToLower(inside))
	stem, _, _ := strings.Cut(file, ".")
	stem = strings.TrimSuffix(stem, "-errors")
	whole := []string{betweenWords.ReplaceAllString(stem, ""), betweenWords.ReplaceAllString(path.Base(folder), "")}
	return append(whole, betweenWords.Split(stem, -1)...)
}

// kindOfPath returns the kind that a file's name says it has, or else whether the name says that it is of no use.
func kindOfPath(inside string) (kind string, unneeded bool) {
	for _, word := range wordsOf(inside) {
		kind, unneeded = kindsByWord()[word], slices.Contains(unneededWords, word)
		if kind != "" || unneeded {
			break
		}
	}
	return kind, unneeded
}

// impliedType is for the objects that Troubleshoot saves without a kind, in a file or folder that is named after it.
func impliedType(inside string) typeName {
	for _, word := range wordsOf(inside)[:2] {
		if word == crdWord {
			return typeName{apiVersion: "apiextensions.k8s.io/v1", kind: crdKind}
		}
		for _, k := range kinds {
			if k.name == kindsByWord()[word] {
				return typeName{apiVersion: k.resource.GroupVersion().String(), kind: k.name}
			}
		}
	}
	return typeName{}
}
