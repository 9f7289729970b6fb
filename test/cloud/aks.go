package cloud

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drainguard/drainguard/test/lab"
)

// Password is in the kubeconfig of every AKS cluster, and so in every plan that has one.
const Password = "stand-in-cluster-password"

func aksPoolAttributes() attributes {
	return attributes{
		"name":                        optional(schema.TypeString),
		"vm_size":                     optional(schema.TypeString),
		"node_count":                  computed(optional(schema.TypeInt)),
		"max_pods":                    computed(optional(schema.TypeInt)),
		"node_labels":                 computed(optional(schema.TypeMap)),
		"zones":                       optional(schema.TypeList),
		"orchestrator_version":        computed(optional(schema.TypeString)),
		"temporary_name_for_rotation": optional(schema.TypeString),
		"workload_runtime":            optional(schema.TypeString),
	}
}

func aksPool(d *schema.ResourceData, prefix string) pool {
	return pool{label: lab.PoolLabel, name: text(d, prefix+"name"), machine: text(d, prefix+"vm_size"),
		count: d.Get(prefix + "node_count").(int)}
}

func (c *Cloud) aksResources() map[string]*schema.Resource {
	const defaultPool = "default_node_pool.0."
	poolFields := aksPoolAttributes()
	poolFields["name"].ForceNew = true
	poolFields["kubernetes_cluster_id"] = forcesNew(optional(schema.TypeString))
	poolFields["proximity_placement_group_id"] = forcesNew(optional(schema.TypeString))
	return map[string]*schema.Resource{
		"azurerm_kubernetes_cluster": newResource(
			attributes{
				"name":               forcesNew(optional(schema.TypeString)),
				"kubernetes_version": computed(optional(schema.TypeString)),
				"default_node_pool":  block(aksPoolAttributes()),
				"fqdn":               output(),
				"kube_config":        secretBlock(attributes{"host": output(), "cluster_ca_certificate": output(), "password": output()}),
			},
			func(d *schema.ResourceData) error {
				d.SetId("/subscriptions/0/resourceGroups/lab/providers/Microsoft.ContainerService/managedClusters/" + text(d, "name"))
				login := map[string]any{"host": c.cluster.Config.Host, "cluster_ca_certificate": c.authority(), "password": Password}
				outputs := map[string]any{"fqdn": strings.TrimPrefix(c.cluster.Config.Host, "https://"), "kube_config": []any{login}}
				return errors.Join(setAll(d, outputs), c.create(aksPool(d, defaultPool)))
			},
			func(d *schema.ResourceData) error { return c.updateAKSPool(d, defaultPool) },
			func(*schema.ResourceData) error { return c.deleteCluster() }),
		"azurerm_kubernetes_cluster_node_pool": newResource(poolFields,
			func(d *schema.ResourceData) error {
				d.SetId(text(d, "kubernetes_cluster_id") + "/agentPools/" + text(d, "name"))
				return c.create(aksPool(d, ""))
			},
			func(d *schema.ResourceData) error { return c.updateAKSPool(d, "") },
			func(d *schema.ResourceData) error { return c.delete(text(d, "name"), evictOrFail) }),
	}
}

func (c *Cloud) updateAKSPool(d *schema.ResourceData, prefix string) error {
	// An update that fails leaves the state as it was.
	d.Partial(true)
	p := aksPool(d, prefix)
	var err error
	switch {
	case d.HasChanges(prefix+"vm_size", prefix+"max_pods", prefix+"zones"):
		err = c.cycle(p, text(d, prefix+"temporary_name_for_rotation"))
	case d.HasChange(prefix + "orchestrator_version"):
		err = inTurn(c.checkEveryPDB, func() error { return c.upgrade(p, evictOrFail, true) })
	default:
		err = c.resize(p, evictOrFail)
	}
	d.Partial(err != nil)
	return err
}

func (c *Cloud) cycle(p pool, temporaryName string) error {
	if temporaryName == "" {
		return errors.New("temporary_name_for_rotation is not set")
	}
	temporary := p
	temporary.name = temporaryName
	return inTurn(
		func() error { return c.create(temporary) },
		func() error { return c.delete(p.name, evictOrFail) },
		func() error { return c.create(p) },
		func() error { return c.delete(temporary.name, evictOrFail) })
}

// checkEveryPDB is AKS's check before an upgrade, which also looks at other pools.
func (c *Cloud) checkEveryPDB() error {
	pdbs, err := c.cluster.Client.PolicyV1().PodDisruptionBudgets("").List(c.cluster.Ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, pdb := range pdbs.Items {
		if pdb.Status.ExpectedPods > 0 && pdb.Status.DesiredHealthy >= pdb.Status.ExpectedPods {
			return fmt.Errorf("%w: UnsatisfiablePDB %s", ErrDrain, lab.Key(&pdb))
		}
	}
	return nil
}
