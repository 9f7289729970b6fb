package cloud

import (
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// gkePool is in a zonal cluster, where the count for each zone is the whole count.
func gkePool(d *schema.ResourceData) pool {
	return pool{
		label:   "cloud.google.com/gke-nodepool",
		name:    text(d, "name"),
		machine: text(d, "node_config.0.machine_type"),
		count:   d.Get("node_count").(int),
	}
}

// gkeResources give up where GKE would wait an hour for a node, and then remove it.
func (c *Cloud) gkeResources() map[string]*schema.Resource {
	return map[string]*schema.Resource{
		"google_container_cluster": newResource(
			attributes{
				"name":                     forcesNew(optional(schema.TypeString)),
				"remove_default_node_pool": optional(schema.TypeBool),
				"deletion_protection":      optional(schema.TypeBool),
				"endpoint":                 output(),
				"master_auth":              secretBlock(attributes{"cluster_ca_certificate": output()}),
			},
			func(d *schema.ResourceData) error {
				d.SetId("projects/lab/locations/lab-1-a/clusters/" + text(d, "name"))
				auth := []any{map[string]any{"cluster_ca_certificate": c.authority()}}
				return setAll(d, map[string]any{"endpoint": strings.TrimPrefix(c.cluster.Config.Host, "https://"), "master_auth": auth})
			},
			nothing,
			func(d *schema.ResourceData) error {
				if d.Get("deletion_protection").(bool) {
					return errors.New("deletion_protection is set")
				}
				return c.deleteCluster()
			}),
		"google_container_node_pool": newResource(
			attributes{
				"name":              forcesNew(computed(optional(schema.TypeString))),
				"cluster":           forcesNew(optional(schema.TypeString)),
				"node_count":        computed(optional(schema.TypeInt)),
				"version":           computed(optional(schema.TypeString)),
				"node_config":       block(attributes{"machine_type": computed(optional(schema.TypeString))}),
				"node_drain_config": block(attributes{"respect_pdb_during_node_pool_deletion": optional(schema.TypeBool)}),
				"upgrade_settings":  block(attributes{"max_surge": optional(schema.TypeInt), "max_unavailable": optional(schema.TypeInt)}),
			},
			func(d *schema.ResourceData) error {
				d.SetId(text(d, "cluster") + "/nodePools/" + text(d, "name"))
				return c.create(gkePool(d))
			},
			func(d *schema.ResourceData) error {
				if d.HasChanges("version", "node_config") {
					return c.upgrade(gkePool(d), evictOrFail, d.Get("upgrade_settings.0.max_surge").(int) > 0)
				}
				return c.resize(gkePool(d), evictOrFail)
			},
			func(d *schema.ResourceData) error {
				if d.Get("node_drain_config.0.respect_pdb_during_node_pool_deletion").(bool) {
					return c.delete(text(d, "name"), evictOrFail)
				}
				return c.delete(text(d, "name"), kill)
			}),
	}
}
