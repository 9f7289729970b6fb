package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drainguard/drainguard/internal/ecosystem/leftover"
	"github.com/drainguard/drainguard/internal/plaintext"
	"github.com/drainguard/drainguard/internal/snapshot"
)

var leftoverGroups = []struct {
	category leftover.Category
	advice   string
}{
	{leftover.LostDisk, "The destroy deletes that data with AKS's node resource group."},
	{leftover.LoadBalancer, "That can block the deletion of the network."},
	{leftover.Machine, "That can block the deletion of the network."},
	{leftover.Disk, ""},
	{leftover.RetainedDisk, "That is for you to delete, in the cloud."},
	{leftover.Managed, "drainguard never deletes such a resource."},
	{leftover.Unread, "That could not be listed, so there may be more."},
}

// leftBehind lists what the destroy will leak, and then what it may hang on.
func leftBehind(p page, d *Document, style Style) {
	items := d.Run.LeftBehind
	if len(items) == 0 {
		return
	}
	p.heading("Left behind:")
	limit := style.limit(25)
	for _, group := range leftoverGroups {
		members := filtered(items, func(item leftover.Item) bool { return item.Category == group.category })
		if len(members) == 0 {
			continue
		}
		text := listUpTo(mapped(members, describeLeftover), limit) + ". " + group.advice
		releasable := slices.ContainsFunc(members, func(item leftover.Item) bool { return item.Releasable })
		if release := group.category.Option(); release != "" && releasable {
			text += " To release, pass " + d.Words.Option(release) + "."
		}
		p.line(1, plaintext.Plural(len(members), group.category.Noun()), strings.Join(strings.Fields(text), " "))
	}

	stuck := filtered(items, func(item leftover.Item) bool { return item.Category == leftover.Stuck })
	causes, names := grouped(stuck, func(item leftover.Item) (string, string) { return item.Why, item.Object.String() })
	lines := mapped(causes, func(why string) string { return listUpTo(names[why], style.limit(3)) + ": " + why + "." })
	cappedLines(p, "Stuck", lines, style.limit(maxInSummary))
}

func describeLeftover(item leftover.Item) string {
	name := item.Object.String()
	if item.Object.Kind == snapshot.KindClaim || item.Category == leftover.Unread || item.Category == leftover.Machine {
		name = item.Object.Path()
	}
	if item.Brief != "" {
		name += " (" + plaintext.Clip(item.Brief, 200) + ")"
	}
	return name
}

func listUpTo(names []string, limit int) string {
	text := strings.Join(first(limit, names), ", ")
	if len(names) > limit {
		text += fmt.Sprintf(" and %d more (see --details)", len(names)-limit)
	}
	return text
}

// releases lists every object that is to be deleted, since nobody can consent to what a cap hides.
func releases(p page, resources []leftover.Resource) {
	if len(resources) == 0 {
		return
	}
	p.heading("Deleted first, with no undo:")
	for _, r := range resources {
		text := r.Object.String()
		switch {
		case r.Object.Kind == snapshot.KindEndpointGroup:
			text += ", with its endpoint group"
		case r.Category == leftover.LoadBalancer:
			text += ", with its load balancer"
		case r.Volume != "":
			text += ", with all the data of volume " + r.Volume
		case r.Node != "":
			text += ", with node " + r.Node
		}
		if len(r.InTheWay) > 0 {
			pods := mapped(r.InTheWay, func(pod *snapshot.Pod) string { return pod.Ref().Path() })
			text += ", and pod " + strings.Join(pods, ", ")
		}
		if r.Protected {
			text += ". It has deletion protection, and will not go while that is on"
		}
		p.line(1, "", text)
	}
}
