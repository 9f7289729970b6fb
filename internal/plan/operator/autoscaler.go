package operator

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Growth is a pool to which an autoscaler can add nodes.
type Growth struct {
	Autoscaler, Pool string
	// Models are existing nodes, one a zone, that a new one would be like.
	Models []*corev1.Node
	Room   int
}

// Growths lists the pools that can grow. One whose nodes are all targets is
// being drained, and one without nodes shows nothing of what it would add.
func Growths(d Drain) []*Growth {
	var all []*Growth
	byPool := map[string]*Growth{}
	autoscaler := findAutoscalers(d.Snapshot)
	for _, node := range d.Nodes {
		pool := snapshot.PoolOf(node)
		if d.Targets[node.Name] || node.Spec.Unschedulable || snapshot.NotReady(node) {
			continue
		}
		growth := byPool[pool]
		if growth == nil {
			growth = autoscaler.growth(node, pool)
			byPool[pool] = growth
			if growth.Room > 0 {
				all = append(all, growth)
			}
		}
		sameZone := func(model *corev1.Node) bool {
			return model.Labels[corev1.LabelTopologyZone] == node.Labels[corev1.LabelTopologyZone]
		}
		if !slices.ContainsFunc(growth.Models, sameZone) {
			growth.Models = append(growth.Models, node)
		}
	}
	return all
}

type autoscalers struct {
	karpenter, clusterAutoscaler bool
	// room maps cluster-autoscaler's node groups to the nodes that they may still add.
	room map[string]int
}

func findAutoscalers(s *snapshot.Snapshot) autoscalers {
	found := autoscalers{karpenter: len(s.Custom[snapshot.KindNodePool]) > 0}
	for _, w := range s.Workloads {
		if w.Kind == snapshot.KindDeployment && slices.ContainsFunc(s.PodsOf(w.Ref), (*snapshot.Pod).Healthy) {
			found.karpenter = found.karpenter || w.Name == "karpenter"
			found.clusterAutoscaler = found.clusterAutoscaler || strings.HasSuffix(w.Name, "cluster-autoscaler")
		}
	}
	for _, configMap := range s.ConfigMaps {
		if configMap.Name == snapshot.AutoscalerStatus {
			found.clusterAutoscaler, found.room = true, readGroups(configMap.Data["status"])
		}
	}
	return found
}

// Before 1.30 the status was prose.
var groupInProse = regexp.MustCompile(`Name:\s+(\S+)\s+Health:[^\n]*cloudProviderTarget=(\d+) \(minSize=\d+, maxSize=(\d+)\)`)

func readGroups(status string) map[string]int {
	room := map[string]int{}
	var structured struct {
		NodeGroups []struct {
			Name   string
			Health struct{ CloudProviderTarget, MaxSize int }
		}
	}
	if yaml.Unmarshal([]byte(status), &structured) == nil {
		for _, group := range structured.NodeGroups {
			room[group.Name] = group.Health.MaxSize - group.Health.CloudProviderTarget
		}
	}
	for _, m := range groupInProse.FindAllStringSubmatch(status, -1) {
		target, _ := strconv.Atoi(m[2])
		most, _ := strconv.Atoi(m[3])
		room[m[1]] = most - target
	}
	return room
}

func (a autoscalers) growth(node *corev1.Node, pool string) *Growth {
	if node.Labels[snapshot.KarpenterPool] != "" && a.karpenter {
		return &Growth{Autoscaler: "Karpenter", Pool: pool, Room: math.MaxInt}
	}
	growth := &Growth{Autoscaler: "cluster-autoscaler", Pool: pool}
	if a.clusterAutoscaler && len(a.room) == 0 && pool != "" {
		growth.Room = math.MaxInt
	}
	for group, room := range a.room {
		// Providers wrap the pool's name, as in "aks-POOL-1234-vmss".
		if pool != "" && strings.Contains("-"+strings.ReplaceAll(group, "/", "-")+"-", "-"+pool+"-") {
			growth.Room += max(0, room)
		}
	}
	return growth
}
